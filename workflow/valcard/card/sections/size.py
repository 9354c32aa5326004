"""The smallest design, and the smallest effect, that meets each target."""

from typing import Any

import pandas as pd

from valcard.card import answer
from valcard.card.blocks import Block, Section, Table
from valcard.card.stored import Stored, where
from valcard.card.tables import by_design, is_short
from valcard.card.words import MISSING, counted, given, paragraph, with_interval
from valcard.scoring.grid import ALL_TERMS

_READING = (
    "“Clearly met from” is the smallest simulated value at which the cautious end of the 95% Monte "
    "Carlo interval meets the target, and goes on meeting it; the value before it did not clearly "
    "do so. “By the estimate” ignores Monte Carlo error. The curve is a monotone fit between "
    "simulated values, with a 95% interval, and never reaches outside them."
)
_COVERAGE_READING = (
    "“With coverage” also asks that every population term’s coverage at that design lie within one "
    "Monte Carlo standard error of 95%. Correct intervals often fail that by chance, so the "
    "coverage check is the better guide."
)


def _smallest(row: Any) -> str:
    if row.status == "undecided" and pd.notna(row.needed):
        return f"undecided (needs about {counted(row.needed, 'replication')})"
    if row.status == "met at the smallest design":
        return f"{given(row.smallest)} (the smallest tried)"
    return given(row.smallest) if row.status == "met" else str(row.status)


def _table(stored: Stored, rows: pd.DataFrame, title: str, complete: bool = False) -> Table | None:
    if rows.empty:
        return None
    each = list(rows.itertuples())
    cells: dict[str, Any] = {
        "target": [answer.goal(row.target, row.threshold) for row in each],
        "for": [
            f"all terms ({row.limiting_term} is hardest)" if row.term == ALL_TERMS else row.term
            for row in each
        ],
    }
    if complete:
        cells["along"] = map(stored.column_name, rows["along"])
    else:
        same = {
            name: cells.pop(name)[0] for name in ("target", "for") if len(set(cells[name])) == 1
        }
        parts = (f"for {text}" if name == "for" else text for name, text in same.items())
        title = " ".join([title + ":" * ("target" in same), *parts])
    cells |= {
        "clearly met from": map(_smallest, each),
        "by the estimate": map(given, rows["smallest_by_value"]),
        "by the curve": [
            answer.crossing(row).replace(f" {row.along}", "") or MISSING for row in each
        ],
    }
    if complete:
        cells["with coverage"] = map(given, rows["smallest_with_coverage"])
        cells["value reached"] = [
            f"{with_interval(row, row.target in ('power', 'assurance'))} at {given(row.at)}"
            for row in each
        ]
    note = _COVERAGE_READING * complete
    return Table(title, by_design(stored, rows, cells), rows, note, complete or not is_short(rows))


def _overview(stored: Stored, target: str) -> Table | None:
    along = answer.along_size(stored, target)
    rows = stored.rows("answers", target=target, along=along)
    if rows.empty or along not in stored.varying:
        return None
    by_term = rows[rows["term"] != ALL_TERMS]
    if target == "power" and len(swept := where(by_term, term=list(stored.swept_effects))):
        by_term = swept
    elif target != "power":
        rows = stored.typical(rows, stored.swept_effects.values())
        by_term = rows[rows["term"] != ALL_TERMS]
    together = target == "r" and by_term["term"].nunique() > 1
    rows = (where(rows, term=ALL_TERMS) if together else by_term).sort_values(
        "threshold", kind="stable"
    )
    return _table(stored, rows, f"{along.capitalize()} needed")


def size(stored: Stored) -> Section | None:
    lead = answer.leading_target(stored)
    if lead is None:
        return None
    # Beside power, r is worth a table only for a model of individuals, along their trials.
    individuals = lead == "r" or (stored.bayesian and "trials" in stored.varying)
    targets = ["assurance", "power", "width", *["r"] * individuals]
    blocks: list[Block] = []
    items_limit = answer.item_limit(
        stored, term=list(stored.swept_effects) or stored.run["effects"]
    )
    for target in targets:
        limit = items_limit * (target == "power")
        blocks += [
            paragraph(answer.size_sentence(stored, target), limit),
            _overview(stored, target),
        ]
    effects = _table(stored, answer.effect_answers(stored), "Smallest detectable effect")
    blocks += [answer.effect_sentence(stored), effects]
    if not stored.varying_sizes:
        design = stored.run["designs"][0]["design"]
        per_subject = "items" if design.get("items") else "trials"
        key = per_subject if items_limit or lead == "r" else "subjects"
        now = design[key]
        blocks.append(
            "Only one size was simulated. To find the smallest that is enough, list several in the "
            f"study file, as in “{key}: [{now}, {2 * now}, {4 * now}]”."
        )
    if any(isinstance(block, Table) for block in blocks):
        blocks.append(_READING)
    blocks.append(_table(stored, stored["answers"], "Every answer, term by term", complete=True))
    return Section("Size", "How large must the study be?", blocks)
