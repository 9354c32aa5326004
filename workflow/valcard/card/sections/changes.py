"""What moved since earlier results."""

from typing import Any

from valcard.card.blocks import Block, Section, Table
from valcard.card.stored import Stored, name_of
from valcard.card.tables import by_design, is_short
from valcard.card.words import SHARES, fixed, given, number, paragraph, part_of, percent
from valcard.scoring.verdicts import headline


def _shown(row: Any, value: float) -> str:
    return percent(value) if row.metric in SHARES else number(value)


def changes(stored: Stored) -> Section | None:
    if stored["earlier"].empty:
        return None
    earlier, rows = stored["earlier"].iloc[0], stored["changes"]
    now = headline(stored["verdicts"], stored.run)
    verdict = "as it is now" if earlier.headline == now else f"and is now “{now}”"
    moved = "The two have no numbers in common that could be compared."
    if earlier.compared:
        moved = (
            f"{part_of(len(rows), earlier.compared, 'number')} moved by more than the 95% Monte "
            "Carlo "
            "margin, where fresh random data alone would move about "
            f"{number(0.05 * earlier.compared, 2)}."
        )
    blocks: list[Block] = [
        paragraph(
            f"In the earlier results, “{earlier['name']}”, the headline was “{earlier.headline}”, "
            f"{verdict}.",
            f"Checks that changed: {earlier.changed_checks}." * bool(earlier.changed_checks),
            moved,
            f"Allowing for the number compared, {given(rows['beyond_chance'].sum())} moved beyond "
            "chance." * bool(len(rows)),
        )
    ]
    if len(rows):
        rows = rows.sort_values("z", key=abs, ascending=False)
        each = list(rows.itertuples())
        cells = {
            "analysis": rows["analysis"],
            "quantity": map(name_of, each),
            "metric": rows["metric"].str.replace("_", " "),
            "earlier": [_shown(row, row.earlier) for row in each],
            "now": [_shown(row, row.value) for row in each],
            "move in standard errors": [fixed(row.z, 1) for row in each],
            "beyond chance": ["yes" if row.beyond_chance else "no" for row in each],
        }
        shown = by_design(stored, rows, cells)
        blocks.append(
            Table("The numbers that moved, most first", shown, rows, folded=not is_short(rows))
        )
    return Section("Changes", "What moved since the earlier results?", blocks)
