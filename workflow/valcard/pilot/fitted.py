"""One fit of a user's data, in the columns of a study's `fits` and `estimates` tables."""

import json
from dataclasses import dataclass
from typing import Any

import pandas as pd

from valcard.errors import InputError
from valcard.rows import ESTIMATE_COLUMNS, Fit, Label

_SHOWN = ["level", "group", "term", "estimate", "se", "lower", "upper", "df", "p"]


@dataclass(frozen=True, repr=False)
class Fitted:
    fit: pd.DataFrame
    """One row, with the status and the diagnostics."""
    estimates: pd.DataFrame
    summary: str

    @classmethod
    def of(cls, fit: Fit, analysis: str, cpu_seconds: float, summary: str) -> "Fitted":
        if fit.status == "error":
            raise InputError(f"the fit failed: {fit.message}")
        cell = {"replication": 1, "analysis": analysis}
        row = {"status": fit.status, "message": fit.message, "cpu_seconds": cpu_seconds}
        labels = pd.DataFrame(list(fit.estimates.labels), columns=list(Label._fields))
        estimates = labels.assign(**cell, **fit.estimates.columns).reindex(
            columns=[*cell, *Label._fields, "truth", *ESTIMATE_COLUMNS]
        )
        return cls(pd.DataFrame([{**cell, **row, **fit.diagnostics}]), estimates, summary)

    def __repr__(self) -> str:
        """The summary and the tidy table, without the rows of single subjects and items."""
        rows = self.estimates.loc[self.estimates["level"] != "subject", _SHOWN]
        table = rows.dropna(axis="columns", how="all").to_string(
            index=False, na_rep="", float_format="{:.5g}".format
        )
        return f"{self.summary.rstrip()}\n\n{table}"

    def to_json(self) -> str:
        content = {"fit": _records(self.fit)[0], "estimates": _records(self.estimates)}
        return json.dumps(content, allow_nan=False)


def _records(table: pd.DataFrame) -> list[Any]:
    """JSON has neither NaN nor infinity."""
    known = table.notna() & ~table.isin([float("inf"), float("-inf")])
    return table.astype(object).where(known, None).to_dict("records")
