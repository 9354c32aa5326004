"""Counting how the fits went."""

import pandas as pd

from valcard.gate import GATE, STRICT_RHAT

_DIAGNOSTICS = ["rhat", "ess_bulk", "ess_tail", "divergences", "singular", "separation"]


def convergence_table(fits: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """Counts of fits. One that needs a diagnostic is missing where no fit reports it."""
    known = fits.reindex(columns=[*_DIAGNOSTICS, "attempts"]).astype(float)
    converged = fits["status"] == "ok"

    def where_known(diagnostic: str, holds: pd.Series) -> pd.Series:
        return holds.astype(float).where(known[diagnostic].notna())

    counts = pd.DataFrame(
        {
            "fits": 1,
            "converged": converged,
            "unconverged": fits["status"] == "unconverged",
            "errors": fits["status"] == "error",
            "singular": known["singular"],
            "separation": known["separation"],
            "high_rhat": where_known("rhat", known["rhat"] > GATE.rhat),
            "low_ess": where_known("ess_bulk", known["ess_bulk"] < GATE.ess_bulk),
            "divergent": where_known("divergences", known["divergences"] > GATE.divergences),
            "any_divergence": where_known("divergences", known["divergences"] > 0),
            "strict": where_known("rhat", converged & (known["rhat"] <= STRICT_RHAT)),
            "rerun": where_known("attempts", known["attempts"] > 1),
            "cpu_seconds": fits["cpu_seconds"],
        }
    )
    keys = [fits[column] for column in by]
    table = counts.groupby(keys, sort=False, observed=True).sum(min_count=1)
    lowest = known[["ess_bulk", "ess_tail"]].groupby(keys, sort=False, observed=True).min()
    return table.join(lowest.add_prefix("lowest_")).reset_index().astype({"analysis": str})


def message_table(fits: pd.DataFrame) -> pd.DataFrame:
    """The commonest messages of the fits that failed or did not converge, with their counts."""
    columns = ["analysis", "status", "message"]
    doubtful = fits.loc[fits["status"] != "ok", columns].astype(object).fillna("").astype(str)
    counts = doubtful.value_counts().rename("fits").reset_index()
    return counts.groupby(["analysis", "status"], sort=False).head(5)
