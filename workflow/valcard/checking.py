"""Looking at a study before running it: its designs, data, terms and cost."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from valcard.durations import duration
from valcard.errors import InputError
from valcard.launch.estimate import Estimate, estimate
from valcard.layout import Folder
from valcard.models.base import Terms
from valcard.study.load import Study, load_study
from valcard.study.series import design_seed, generator
from valcard.study.stages import Stages

_ROWS_SHOWN = 6


@dataclass(frozen=True)
class Checked:
    path: Path
    designs: pd.DataFrame
    data: pd.DataFrame
    """The first design's first replication."""
    terms: Terms
    analyses: dict[str, str]
    stages: list[str]
    time: Estimate

    def __str__(self) -> str:
        terms = {
            "truth.population": self.terms.population,
            "truth.subject.sd": self.terms.subject,
            "truth.item.sd": self.terms.item,
        }
        time = self.time
        return "\n".join(
            [
                f"{self.path} is valid.",
                f"\nDesigns ({len(self.designs)}):",
                self.designs.reset_index().to_string(index=False, max_rows=40),
                f"\nData of design 0 ({len(self.data):,} rows):",
                self.data.head(_ROWS_SHOWN).to_string(index=False),
                "\nTerms (write a correlation as a~b):",
                *(f"  {place}: {', '.join(names)}" for place, names in terms.items() if names),
                "\nAnalyses:",
                *(f"  {name}: {method}" for name, method in self.analyses.items()),
                f"\nStages: {', '.join(self.stages)}",
                f"Cells: {time.cells:,}, of which {time.missing:,} are still to run",
                f"Estimated time on {time.cores} core{'s' * (time.cores > 1)}: "
                f"{duration(time.seconds)}{', with compiling' * time.compiles}",
            ]
        )


def check(study: str | Path, results: str | Path = "results") -> Checked:
    """Validates a study and tries it on a few cells. Nothing is stored."""
    loaded = load_study(study)
    stages, model, first = Stages(loaded), loaded.model, loaded.designs[0]
    if loaded.settings.model.endswith(".py"):
        from valcard.models.bayes.trial import try_model

        with loaded.document.blamed():
            try_model(model, first.point, first.analyses)
    return Checked(
        path=Path(study),
        designs=pd.DataFrame([each.values for each in loaded.designs]).rename_axis("design"),
        data=_cell_data(loaded, 0, 1),
        terms=model.terms(first.point.design),
        analyses={name: model.describe_analysis(how) for name, how in first.analyses.items()},
        stages=list(stages.designs),
        time=estimate(stages, Folder(Path(results) / loaded.name)),
    )


def simulate(study: str | Path, design: int = 0, replication: int = 1) -> pd.DataFrame:
    """The data of one cell, exactly as a run fits them. Lost trials are left out."""
    loaded = load_study(study)
    if not 0 <= design < len(loaded.designs) or replication < 1:
        raise InputError(
            f"{study}: there is no design {design}, replication {replication}. Designs run from 0 "
            f"to {len(loaded.designs) - 1}, as `valcard check` lists them, and replications from 1."
        )
    return _cell_data(loaded, design, replication)


def _cell_data(study: Study, design: int, replication: int) -> pd.DataFrame:
    point, response = study.designs[design].point, study.settings.response
    rng = generator(design_seed(study.settings.seed, "recovery", point), replication, "data")
    data = pd.DataFrame(dict(study.model.simulator(point)(rng).data))
    return data.dropna(subset=response, ignore_index=True) if response in data else data
