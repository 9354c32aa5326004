"""ANOVA on the cell means of subjects or of items, and the two ways of combining them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from valcard.design.terms import Term, design_terms, model_matrix
from valcard.design.trials import cell_table
from valcard.engines.mixed.structure import UnfittableError
from valcard.models.mixed.inference import interval_columns
from valcard.models.mixed.layout import joint_effects
from valcard.rows import Data, Fit, Floats, Label, Rows
from valcard.study.schema import Design


class _Side:
    """The factors that vary within a unit, or those that vary between units."""

    def __init__(self, design: Design, table: Data, unit: str, *, between: bool) -> None:
        factors = {n: f for n, f in design.factors.items() if (f.between == unit) == between}
        part = design.model_copy(update={"factors": factors, "covariates": {}})
        self._terms = [term.parts for term in design_terms(part)]
        self._factors = factors
        self.contrasts = np.linalg.inv(model_matrix(part, design_terms(part), cell_table(factors)))
        """Turns the cells' means into the terms' coefficients."""
        self.cell: NDArray[np.int64] = np.zeros(len(table[unit]), int)
        for name, factor in factors.items():
            level = np.argmax([table[name] == level for level in factor.levels], axis=0)
            self.cell = self.cell * len(factor.levels) + level

    def place(self, term: Term) -> int:
        """Of the part of the term that lies on this side."""
        pairs = zip(term.variables, term.parts, strict=True)
        return self._terms.index(tuple(part for name, part in pairs if name in self._factors))


class Tests(NamedTuple):
    estimate: Floats
    se: Floats
    f: Floats
    df: Floats


class UnitAnova:
    """A split-plot ANOVA with type III tests and no sphericity correction."""

    def __init__(self, design: Design, table: Data, unit: str, terms: list[Term]) -> None:
        self._unit = unit
        self._within = within = _Side(design, table, unit, between=False)
        self._between = between = _Side(design, table, unit, between=True)
        self._shape = (table[unit].max(), len(within.contrasts))
        self._cell = (table[unit] - 1) * self._shape[1] + within.cell
        self._membership = np.zeros((len(between.contrasts), self._shape[0]))
        self._membership[between.cell, table[unit] - 1] = 1
        self._places = np.array(
            [[side.place(term) for term in terms] for side in (between, within)]
        )
        self._joint = []
        for places in joint_effects(terms).values():
            rows, columns = (np.unique(side) for side in self._places[:, places])
            orthonormal, _ = np.linalg.qr(within.contrasts[columns].T)
            self._joint.append((between.contrasts[rows], orthonormal))

    def __call__(self, response: Floats) -> Tests:
        """A unit that has lost all the trials of a cell is left out."""
        observed, size = ~np.isnan(response), self._shape[0] * self._shape[1]
        cell = self._cell[observed]
        counts = np.bincount(cell, minlength=size).reshape(self._shape)
        complete = counts.all(axis=1)
        sums = np.bincount(cell, response[observed], size).reshape(self._shape)
        means, membership = sums[complete] / counts[complete], self._membership[:, complete]
        sizes = membership.sum(axis=1)
        df = len(means) - len(sizes)
        if df < 1 or not sizes.all():
            raise UnfittableError(f"too few {self._unit}s have trials in every cell")
        group_means = membership @ means / sizes[:, None]
        residuals = means - membership.T @ group_means

        between, within = self._between.contrasts, self._within.contrasts
        rows, columns = self._places
        estimate = (between @ group_means @ within.T)[rows, columns]
        variances = ((residuals @ within.T) ** 2).sum(axis=0) / df
        if not variances.min() > 1e-24 * (means**2).mean():
            raise UnfittableError(f"an effect is exactly the same in every {self._unit}")
        se = np.sqrt((between**2 @ (1 / sizes))[rows] * variances[columns])
        joint_f, joint_df = [], []
        for contrasts, orthonormal in self._joint:
            effects = contrasts @ group_means @ orthonormal
            explained = np.sum(effects * np.linalg.solve(contrasts / sizes @ contrasts.T, effects))
            joint_df.append(df * orthonormal.shape[1])
            error = np.sum((residuals @ orthonormal) ** 2) / joint_df[-1]
            joint_f.append(explained / effects.size / error)
        missing = np.full(len(joint_f), np.nan)
        return Tests(
            np.concatenate([estimate, missing]),
            np.concatenate([se, missing]),
            np.concatenate([(estimate / se) ** 2, joint_f]),
            np.concatenate([np.full(len(se), float(df)), joint_df]),
        )


class Anova:
    """`kind` is "subject", "item", "both" or "minF". Covariates are ignored."""

    def __init__(self, design: Design, table: Data, kind: str, *, estimates: bool) -> None:
        """Without `estimates` only tests are given, as when proportions stand in for logits."""
        terms = design_terms(design.model_copy(update={"covariates": {}}))
        joint = joint_effects(terms)
        names = [*(term.name for term in terms), *joint]
        self._labels = [Label("population", "", name) for name in names]
        self._numerator = np.array([1] * len(terms) + [len(each) for each in joint.values()])
        units = [kind] if kind in ("subject", "item") else ["subject", "item"]
        self._anovas = [UnitAnova(design, table, unit, terms) for unit in units]
        self._kind, self._estimates = kind, estimates and len(units) == 1

    def __call__(self, response: Floats) -> Fit:
        tests = [anova(response) for anova in self._anovas]
        f, df = np.array([test.f for test in tests]), np.array([test.df for test in tests])
        if self._kind == "minF":
            f = np.maximum(f, 1e-100)
            df = f.sum(axis=0, keepdims=True) ** 2 / (f**2 / df[::-1]).sum(axis=0)
            f = f.prod(axis=0, keepdims=True) / f.sum(axis=0)
        p = special.fdtrc(self._numerator, df, f)
        weakest = p.argmax(axis=0), np.arange(len(self._labels))
        columns = {"df": df[weakest], "p": p[weakest]}
        if self._estimates:
            columns |= interval_columns(tests[0].estimate, tests[0].se, df[0], len(self._labels))
        return Fit(Rows(self._labels, columns))
