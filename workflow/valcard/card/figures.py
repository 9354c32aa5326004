"""Laying a metric out over the grid: which column goes along the axis, and which make lines."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from valcard.card import plots
from valcard.card.blocks import Figure, Tile, Tiles
from valcard.card.canvas import COLOURS, Scale
from valcard.card.stored import Stored, name_of
from valcard.card.words import given, paragraph
from valcard.scoring.grid import SIZES, design_frame, lines

MOST_PANELS = 9


def spread[T](items: Sequence[T], most: int) -> list[T]:
    """At most so many, evenly spaced from the first to the last."""
    return [items[round(at)] for at in np.linspace(0, len(items) - 1, min(most, len(items)))]


def left_out(shown: int, total: int, what: str) -> str:
    return f"{shown} of the {total} {what} are drawn; the numbers hold all." * (shown < total)


def in_common(stored: Stored, rows: pd.DataFrame) -> str:
    """Names the columns that vary in the study but not in these rows."""
    same = {c: rows[c].iloc[0] for c in stored.varying if c in rows and rows[c].nunique() == 1}
    return f"All have {stored.settings(same)}." * bool(same)


def axis_columns(stored: Stored) -> list[str]:
    """The columns that vary, the best for an x axis first: sizes, then those with more values."""
    counts = design_frame(stored.run).nunique()
    return sorted(stored.varying, key=lambda column: (column not in SIZES, -counts[column]))


def profile_column(stored: Stored) -> str | None:
    """The x axis of profiles, if the grid is large enough to make them worth drawing."""
    columns = axis_columns(stored)
    return (
        columns[0] if columns and (columns[0] in SIZES or len(stored.run["designs"]) > 3) else None
    )


def profile(
    stored: Stored,
    rows: pd.DataFrame,
    along: str | None,
    title: str,
    y: Scale,
    reading: str,
    guides: Sequence[float] = (),
    *,
    folded: bool = False,
    name: Callable[[Any], str] = name_of,
) -> Figure | None:
    """A panel per quantity, with a line for each setting of the other columns."""
    if rows.empty or along is None:
        return None
    held = [c for c in stored.varying if c != along and c in rows and rows[c].nunique() > 1]
    crowded = len(rows.drop_duplicates(held)) > len(COLOURS) if held else False
    if crowded and any(column in SIZES for column in held):
        rows = stored.typical(rows, [column for column in held if column not in SIZES])
        held = [column for column in held if column in SIZES]
    rows = rows.sort_values([*held, along], kind="stable").assign(x=lambda table: table[along])
    keys = [tuple(values.values()) for values, _ in lines(rows, held)]
    names = {
        key: stored.settings(dict(zip(held, key, strict=True)))
        for key in spread(keys, len(COLOURS))
    }
    quantities = [column for column in ("level", "group", "term") if column in rows]
    by_quantity = [own for _, own in lines(rows.sort_index(), quantities)]
    x = Scale(stored.column_name(along), log=along in SIZES)
    panels = []
    for own in by_quantity[:MOST_PANELS]:
        found = {tuple(values.values()): line for values, line in lines(own.sort_values("x"), held)}
        series = {label: found.get(key, own[:0]) for key, label in names.items()}
        panels.append(plots.curves(name(own.iloc[0]), series, x, y, guides))
    reading = paragraph(
        reading,
        in_common(stored, rows),
        left_out(len(names), len(keys), "lines"),
        left_out(len(panels), len(by_quantity), "panels"),
    )
    return Figure(title, panels, reading, list(names.values()) if held else (), folded)


def heat_maps(
    stored: Stored, rows: pd.DataFrame, title: str, tile: Callable[[Any], Tile]
) -> list[Tiles]:
    """One row of `rows` per design, over the two main columns, for each setting of the others."""
    across, *others = axis_columns(stored)
    down, held = others[:1], [column for column in others[1:] if rows[column].nunique() > 1]
    columns, maps = sorted(set(rows[across])), []
    for values, own in lines(rows.sort_values([*held, *down]) if others else rows, held):
        body = []
        for place, line in lines(own, down):
            tiles = dict(zip(line[across], map(tile, line.itertuples()), strict=True))
            body.append(("".join(map(given, place.values())), [tiles.get(x) for x in columns]))
        maps.append(
            Tiles(
                f"{title} ({stored.settings(values)})" if held else title,
                stored.column_name(across),
                "".join(map(stored.column_name, down)),
                [given(value) for value in columns],
                body,
            )
        )
    return maps


def tile_figure(title: str, maps: Sequence[Tiles], reading: str, folded: bool = False) -> Figure:
    shown = maps[:MOST_PANELS]
    reading = paragraph(reading, left_out(len(shown), len(maps), "maps"))
    return Figure(title, shown, reading, folded=folded)
