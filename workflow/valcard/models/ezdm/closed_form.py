"""The EZ equations solved cell by cell, with no pooling, and t intervals over subjects."""

import numpy as np

from valcard.models.bayes.problem import observed
from valcard.models.bayes.simulation import undo_links
from valcard.models.bayes.structure import Layout, Structure
from valcard.models.ezdm.cumulants import cumulants
from valcard.rows import Data, Fit, Floats, Rows

_LOWEST_NDT_SHARE = 0.1


def solve_cells(data: Data) -> Floats:
    """Drift, log bound and log ndt, as parameters x rows."""
    n = data["n_trials"]
    # Half an error stands in for none. Chance needs no correction: the cumulants have a limit.
    upper = np.clip(data["n_upper"], 0.5, n - 0.5)
    x = np.log(upper / (n - upper)) / 2
    k1, k2, _, _ = cumulants(x)
    half_bound = (data["var_rt"] / k2) ** 0.25
    decision = half_bound**2 * k1
    # A noisy variance can leave no time for the ndt, whose logarithm is needed.
    ndt = np.maximum(data["mean_rt"] - decision, _LOWEST_NDT_SHARE * np.abs(data["mean_rt"]))
    return np.array([x / half_bound, np.log(2 * half_bound), np.log(ndt)])


def fit_closed_form(structure: Structure, table: Data) -> Fit:
    from scipy.special import stdtr, stdtrit  # slow to import, and only this analysis needs it

    data, layout = observed(structure, table)
    values = _subject_values(layout, solve_cells(data))
    complete = ~np.isnan(values[0])
    population, se = np.empty((2, len(structure.population)))
    residuals = []
    for codes, own in zip(layout.subject_codes, values[:, complete], strict=True):
        terms = codes.any(axis=0)
        X = codes[complete][:, terms]
        df = len(X) - X.shape[1]
        if df < 1 or np.linalg.matrix_rank(X) < X.shape[1]:
            raise ValueError("too few subjects have data in every condition")
        unscaled = np.linalg.inv(X.T @ X)
        population[terms] = unscaled @ X.T @ own
        residuals.append(own - X @ population[terms])
        se[terms] = np.sqrt(unscaled.diagonal() * np.sum(residuals[-1] ** 2) / df)
    covariance = np.inner(residuals, residuals) / df
    sd = np.sqrt(covariance.diagonal())
    with np.errstate(invalid="ignore", divide="ignore"):
        correlation = (covariance / np.outer(sd, sd))[np.triu_indices(len(sd), 1)]
        p = 2 * stdtr(df, -np.abs(population / se))
    linked = np.concatenate([population, sd, correlation, values.ravel()])
    links = structure.links(len(layout.subjects))

    def padded(column: Floats) -> Floats:
        return np.append(column, np.full(len(linked) - len(column), np.nan))

    shares = {"lower": 0.025, "upper": 0.975, "lower50": 0.25, "upper50": 0.75}
    columns = {
        name: undo_links(links, padded(population + stdtrit(df, share) * se))
        for name, share in shares.items()
    }
    logged = np.array([c.link == "log" for c in structure.population])
    columns |= {
        "estimate": undo_links(links, linked),
        "se": padded(se * np.exp(population * logged)),
        "df": padded(np.full(len(se), df)),
        "p": padded(np.where(logged, np.nan, p)),
        "link_mean": linked,
    }
    return Fit(Rows(structure.labels(layout.subjects), columns))


def _subject_values(layout: Layout, cells: Floats) -> Floats:
    """Varying terms x subjects; NaN for a subject who lacks a condition."""
    count = layout.varying_codes.shape[2]
    values = np.full((count, len(layout.subjects)), np.nan)
    conditions = count // len(cells)
    complete = np.bincount(layout.cell_subject, minlength=len(layout.subjects)) == conditions
    order = layout.cell_subject.argsort()
    own = order[complete[layout.cell_subject[order]]].reshape(-1, conditions)
    codes = layout.varying_codes[:, own].swapaxes(0, 1).reshape(-1, count, count)
    solved = cells[:, own].swapaxes(0, 1).reshape(-1, count, 1)
    values[:, complete] = np.linalg.solve(codes, solved)[..., 0].T
    return values
