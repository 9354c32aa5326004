"""Fitting the diffusion model to a user's data, and reading a study off the fit."""

from functools import cached_property

import numpy as np
import pandas as pd

from valcard.design.truth import correlation_matrix
from valcard.models import load_model
from valcard.pilot.diffusion_data import SUMMARIES, read_summaries
from valcard.pilot.findings import Estimate, Findings, spread
from valcard.pilot.fitted import Fitted
from valcard.pilot.options import Options
from valcard.pilot.structure import Names, check_crossed, imbalances, infer_factor, level_names
from valcard.pilot.table import Table
from valcard.study.schema import Design, Variation

_NEAR_ZERO = 0.15
"""An SD whose interval reaches below this share of its estimate cannot be told from 0."""


class DiffusionPilot:
    def __init__(self, table: Table, options: Options) -> None:
        self.table, self._seed = table, options.seed
        summaries, self._lost = read_summaries(table, options)
        names = Names()
        names.taken |= set(SUMMARIES)
        self.data = summaries[["subject"]].copy()
        for column in summaries.columns.drop(["subject", *SUMMARIES]):
            labels = summaries[column].cat
            self.data[names.new(column)] = labels.rename_categories(level_names(labels.categories))
        self._conditions = list(self.data.columns[1:])
        self.data[SUMMARIES] = summaries[SUMMARIES]

    @cached_property
    def design(self) -> Design:
        factors = {name: infer_factor(self.data, name) for name in self._conditions}
        check_crossed(self.data, factors)
        sizes = {
            "subjects": self.data["subject"].nunique(),
            "trials": round(self.data["n_trials"].mean() / (1 - self._lost)),
        }
        return Design.read({**sizes, "missing": self._lost, "factors": factors})

    @cached_property
    def fitted(self) -> Fitted:
        from valcard.cells.compute import cpu_seconds
        from valcard.models.ezdm.datafit import fit_summaries

        columns = {name: self.data[name].to_numpy(str) for name in ("subject", *self._conditions)}
        columns |= {name: self.data[name].to_numpy() for name in SUMMARIES}
        start = cpu_seconds()
        fit = fit_summaries(columns, self.design.factors, self._seed)
        diagnostics = ", ".join(
            f"{name} {fit.diagnostics[name]:.4g}"
            for name in ("rhat", "ess_bulk", "ess_tail", "divergences")
            if name in fit.diagnostics
        )
        lines = [
            f"Hierarchical EZ diffusion model: {self.design.subjects} subjects, "
            f"{self.data['n_trials'].sum():,} trials",
            *(
                f"Levels of {name}: {', '.join(f.levels)}"
                for name, f in self.design.factors.items()
            ),
            f"Status: {fit.status} ({diagnostics}) {fit.message}".rstrip(),
            "Posterior medians and 95% intervals. Effects and SDs of bound and ndt are on the log "
            "scale.",
        ]
        return Fitted.of(fit, "ezdm", cpu_seconds() - start, "\n".join(lines))

    def findings(self) -> Findings:
        def at_level(level: str) -> pd.DataFrame:
            rows = self.fitted.estimates
            return rows[rows["level"] == level].set_index("term")

        means = at_level("population")[["estimate", "se", "lower", "upper"]]
        population = {term: Estimate(*row) for term, *row in means.itertuples()}
        sd, pairs = at_level("sd"), at_level("correlation")["estimate"].to_dict()
        terms = list(sd.index)
        correlation = correlation_matrix(Variation(correlation=pairs), terms)
        at_zero = list(sd["lower"] < _NEAR_ZERO * sd["estimate"])
        spreads = {"subject": spread(terms, np.array(sd["estimate"]), correlation, at_zero)}
        self.table.notes += imbalances(self.data, self.design, self.data["n_trials"])
        effects = load_model("ezdm", "gaussian", "y").terms(self.design).effects
        return Findings("ezdm", self.design, population, effects, spreads)
