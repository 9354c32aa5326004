"""Fitting one formula to many responses, and turning each solution into rows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np
from scipy import special

from valcard.engines.mixed.binomial import fit_binomial
from valcard.engines.mixed.gaussian import GaussianFitter
from valcard.engines.mixed.solution import Solution
from valcard.engines.mixed.structure import Structure
from valcard.models.mixed.inference import interval_columns, t_test
from valcard.models.mixed.layout import Layout, by_effect, joint_effects
from valcard.models.mixed.simulation import RESIDUAL
from valcard.rows import Fit, Floats, Label, Rows

COMPARISON = "model comparison"
"""The term of a likelihood-ratio test that is not a test of one effect."""
SEPARATION = (
    "Separation: the predictors or the random effects part successes from failures perfectly, so "
    "an effect has no finite estimate. The model needs more trials or fewer terms."
)
UNCONVERGED = (
    "The search reached no optimum. This happens when the random effects are so many that they "
    "leave no trial noise."
)


def solver(structure: Structure, method: str) -> Callable[[Floats], Solution]:
    if method == "Laplace":
        return partial(fit_binomial, structure)
    return GaussianFitter(structure, reml=method == "REML")


class Tabulator:
    """The rows of one layout: population terms, joint tests, SDs and correlations, then units."""

    def __init__(
        self, layout: Layout, method: str, predicted: Mapping[int, tuple[str, Sequence[str]]]
    ) -> None:
        """`predicted` maps a grouping's place to the group and the units that label its rows."""
        self._joint = joint_effects(layout.fixed)
        self._gaussian = method != "Laplace"
        names = [*(term.name for term in layout.fixed), *self._joint]
        self.labels = [Label("population", "", name) for name in names]
        terms = [(group.name, term.name) for group in layout.groups for term in group.terms]
        pairs = [
            ((group.name, first.name), (group.name, second.name))
            for group in layout.groups
            for block in group.blocks
            for first, second in combinations(block, 2)
        ]
        self._pairs = [
            np.array([terms.index(pair[side]) for pair in pairs], int) for side in (0, 1)
        ]
        self.labels += [Label("sd", *term) for term in terms]
        self.labels += [Label("correlation", group, f"{a}~{b}") for (group, a), (_, b) in pairs]
        self.labels += [RESIDUAL] * self._gaussian
        self._fixed_of_term = {}
        for at, (group_label, units) in predicted.items():
            own = layout.groups[at].terms
            self.labels += [Label("subject", group_label, t.name, u) for u in units for t in own]
            same = [[term == fixed for fixed in layout.fixed] for term in own]
            self._fixed_of_term[at] = np.array(same, float)

    def __call__(self, solution: Solution) -> Fit:
        count = len(solution.fixed)
        estimate, se, df, p = np.full((4, len(self.labels)), np.nan)
        estimate[:count], se[:count] = solution.fixed, np.sqrt(solution.covariance.diagonal())
        if self._gaussian:
            df[:count] = solution.degrees_of_freedom(np.eye(count))
        p[:count] = t_test(estimate[:count], se[:count], df[:count])
        for row, terms in enumerate(self._joint.values(), count):
            _, denominator, p[row] = solution.joint_test(terms)
            df[row] = denominator if self._gaussian else np.nan

        spread = self._spread(solution)
        row = count + len(self._joint) + len(spread)
        estimate[row - len(spread) : row] = spread
        for at, fixed_of_term in self._fixed_of_term.items():
            prediction = solution.predict(at, fixed_of_term)
            units = slice(row, row := row + prediction.modes.size)
            estimate[units] = (prediction.modes + fixed_of_term @ solution.fixed).ravel()
            se[units] = prediction.total_sds.ravel()

        diagnostics = {"criterion": float(solution.criterion), "singular": solution.singular}
        if not self._gaussian:
            diagnostics["separation"] = solution.separated
        if solution.separated:
            # Wald's p tends to 1 here, which would count the largest effects as not significant.
            runaway = self._runaway(solution)
            estimate[runaway] = se[runaway] = p[runaway] = np.nan
        rows = Rows(self.labels, interval_columns(estimate, se, df, count) | {"p": p})
        if solution.converged:
            return Fit(rows, diagnostics=diagnostics)
        return Fit(
            rows, "unconverged", SEPARATION if solution.separated else UNCONVERGED, diagnostics
        )

    def _spread(self, solution: Solution) -> Floats:
        first, second = self._pairs
        sd = np.sqrt(solution.random_covariance.diagonal())
        products = sd[first] * sd[second]
        products[products == 0] = np.nan
        correlations = solution.random_covariance[first, second] / products
        correlations = np.minimum(np.maximum(correlations, -1), 1)
        return np.concatenate([sd, correlations, [solution.scale] * self._gaussian])

    def _runaway(self, solution: Solution) -> list[int]:
        """The rows that rest on a fixed effect with no finite estimate."""
        terms = {self.labels[at].term for at in np.flatnonzero(solution.unbounded)}
        terms |= {name for name, places in self._joint.items() if solution.unbounded[places].any()}
        return [
            row
            for row, label in enumerate(self.labels)
            if label.term in terms and label.level in ("population", "subject")
        ]


class Comparison:
    """The likelihood-ratio test of a layout against one that is nested in it."""

    def __init__(self, full: Layout, reduced: Layout, labels: Sequence[Label]) -> None:
        self._df = full.parameter_count - reduced.parameter_count
        dropped = [term for term in full.fixed if term not in reduced.fixed]
        effects = list(by_effect(dropped))
        one_effect = len(effects) == 1 and len(dropped) == self._df
        tested = Label("population", "", effects[0] if one_effect else COMPARISON)
        self._labels = labels if tested in labels else [*labels, tested]
        self._row = self._labels.index(tested)

    def __call__(self, fit: Fit, full: Solution, reduced: Solution) -> Fit:
        """The full model's fit, where only the tested row has a p."""
        added = np.full(len(self._labels) - len(fit.estimates.labels), np.nan)
        columns = {name: np.append(each, added) for name, each in fit.estimates.columns.items()}
        columns["p"][:] = columns["df"][self._row] = np.nan
        statistic = reduced.criterion - full.criterion
        columns["p"][self._row] = special.chdtrc(self._df, max(statistic, 0))
        fit = replace(fit, estimates=Rows(self._labels, columns))
        if fit.status == "ok" and not (reduced.converged and statistic > -1e-3):
            message = "The search stopped before both of the compared models reached their optimum."
            return replace(fit, status="unconverged", message=message)
        return fit
