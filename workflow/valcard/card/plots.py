"""The kinds of panel. Each writes its own alt text from the numbers it draws."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from valcard.card import canvas
from valcard.card.blocks import Picture
from valcard.card.canvas import COLOURS, FAINT, INK, MARKERS, Scale
from valcard.card.words import counted, listed, number

type Series = Mapping[str, pd.DataFrame]
"""Named sets of rows, in the order of their colours. One with no rows keeps its colour."""

MOST_DOTS = 16


def _strokes(axes: Axes, xs: Sequence[ArrayLike], ys: Sequence[ArrayLike], **look: object) -> None:
    """Many separate strokes, from a first end to a second, as one cheap line."""
    gap = np.full(np.shape(xs[0]), np.nan)
    x, y = (np.column_stack([*ends, gap]).ravel() for ends in (xs, ys))
    axes.plot(x, y, **look)  # type: ignore[arg-type]


def _guides(axes: Axes, values: Sequence[float], vertical: bool = False) -> None:
    """The first is dashed, and any further ones are dotted."""
    for index, value in enumerate(values):
        draw = axes.axvline if vertical else axes.axhline
        draw(value, color=INK, linewidth=0.8, linestyle=":" if index else "--", zorder=2.5)


def _look(index: int) -> dict[str, str]:
    return {"color": COLOURS[index], "marker": list(MARKERS)[index]}


def curves(title: str, series: Series, x: Scale, y: Scale, guides: Sequence[float]) -> Picture:
    """Lines through `x` and `value`, with bars from `lower` to `upper`."""
    axes, described = canvas.blank(), []
    ticks = np.unique(np.concatenate([rows["x"] for rows in series.values()]))
    nudge = 0.012 * np.ptp(x.place(ticks)) * min(1, 4 / len(ticks))
    for index, (name, rows) in enumerate(series.items()):
        if len(rows):
            at, value = rows["x"].to_numpy(), rows["value"].to_numpy()
            across = x.place(at) + nudge * (index - (len(series) - 1) / 2)
            bars = rows["lower"], rows["upper"]
            _strokes(axes, (across, across), bars, color=COLOURS[index], linewidth=0.8)
            axes.plot(across, value, **_look(index))  # type: ignore[arg-type]
            ends = dict.fromkeys(f"{y.show(value[i])} at {number(at[i])}" for i in (0, -1))
            described.append(f"{name}{': ' * bool(name)}{listed(ends)}")
    _guides(axes, guides)
    alt = f"{title}: {y.label} against {x.label}. {'; '.join(described)}."
    return Picture(title, alt, canvas.to_svg(replace(x, ticks=list(ticks)), y))


def dots(title: str, series: Series, x: Scale, guides: Sequence[float] = ()) -> Picture:
    """A row per `label`: `value` from `lower` to `upper`, and a tick at `truth` if there is one."""
    axes, described = canvas.blank(), []
    labels = list(dict.fromkeys(name for rows in series.values() for name in rows["label"]))
    if len(labels) > MOST_DOTS:
        title, labels = f"{title} (first {MOST_DOTS} of {len(labels)})", labels[:MOST_DOTS]
    pitch = 17 + 6 * len(series)
    top = {name: -pitch * row for row, name in enumerate(labels)}
    for index, (name, every) in enumerate(series.items()):
        rows = every[every["label"].isin(labels)]
        down = rows["label"].map(top).to_numpy(dtype=float) - 15 - 6 * index
        _strokes(axes, (rows["lower"], rows["upper"]), (down, down), color=COLOURS[index])
        axes.plot(rows["value"], down, linestyle="", **_look(index))  # type: ignore[arg-type]
        if "truth" in rows:
            axes.plot(rows["truth"], down, "|", color="black", markersize=8, markeredgewidth=1.3)
        values = listed(
            (f"{row.label} {x.show(row.value)}" for row in rows.itertuples()), MOST_DOTS
        )
        described.append(f"{name}{': ' * bool(name)}{values}")
    backing = {"facecolor": "white", "linewidth": 0, "pad": 0.5}
    for name, height in top.items():
        place = axes.get_yaxis_transform()
        axes.text(0, height - 8, canvas.label(name), transform=place, bbox=backing, size=8.5)
    _guides(axes, guides, vertical=True)
    depth = pitch * len(labels)
    # The axis adds 5% at each end, which these limits take back.
    y = Scale(ticks=(), include=(-0.96 * depth, -0.04 * depth))
    rules = np.array(list(top.values()))[1:] + 1
    ends = np.zeros(len(rules)), np.ones(len(rules))
    _strokes(
        axes, ends, (rules, rules), color=FAINT, transform=axes.get_yaxis_transform(), linewidth=0.8
    )
    svg = canvas.to_svg(x, y, depth + canvas.BOTTOM + canvas.TOP + 4)
    return Picture(title, f"{title}: {x.label}. {'; '.join(described)}.", svg)


def histogram(
    title: str, bins: pd.DataFrame, layers: Sequence[str], x: Scale, marks: Sequence[float]
) -> Picture:
    """Bars from `left` to `right`. The last layer is dark, and one before it pale."""
    axes = canvas.blank()
    edges = np.r_[bins["left"], bins["right"].iloc[-1]]
    for layer in layers:
        colour = COLOURS[0] if layer == layers[-1] else "#b9c6d6"
        axes.stairs(bins[layer], x.place(edges), fill=True, color=colour)
    for mark in x.place(marks):
        _guides(axes, [mark], vertical=True)
    peak = bins.iloc[bins[layers[0]].argmax()]
    alt = (
        f"{title}: histogram of {x.label} from {number(edges[0])} to {number(edges[-1])}, "
        f"highest near {number((peak['left'] + peak['right']) / 2)}."
    )
    return Picture(title, alt, canvas.to_svg(x, Scale(ticks=()), 120))


def against_truth(title: str, rows: pd.DataFrame) -> Picture:
    axes, truth = canvas.blank(), rows["truth"].to_numpy()
    bars = rows["lower"], rows["upper"]
    _strokes(axes, (truth, truth), bars, color=COLOURS[0], linewidth=0.6, alpha=0.35)
    axes.plot(truth, rows["estimate"], "o", color=COLOURS[0], markersize=2.5)
    ends = [truth.min(), truth.max()]
    axes.plot(ends, ends, "--", color=INK, linewidth=0.8)
    alt = (
        f"{title}: estimates against true values of {counted(len(rows), 'subject')}, "
        f"off by {number((rows['estimate'] - truth).abs().mean())} on average."
    )
    return Picture(title, alt, canvas.to_svg(Scale("true value"), Scale("estimate")))


def points(title: str, series: Series, x: Scale, y: Scale, limits: tuple[float, float]) -> Picture:
    """Points at `x` and `value`, with the lowest acceptable x and the largest acceptable ±y."""
    axes = canvas.blank()
    for index, rows in enumerate(series.values()):
        axes.plot(rows["x"], rows["value"], linestyle="", **_look(index))  # type: ignore[arg-type]
    _guides(axes, [limits[0]], vertical=True)
    for sign in (-1, 1):
        _guides(axes, [sign * limits[1]])
    every = pd.concat(series.values())
    places = (f"{row.label} at {number(row.x)}, {number(row.value)}" for row in every.itertuples())
    alt = f"{title}: {x.label} and {y.label}. {'; '.join(places)}."
    return Picture(title, alt, canvas.to_svg(x, y))


def ecdf_difference(title: str, rows: pd.DataFrame) -> Picture:
    axes, outside = canvas.blank(), bool(rows["outside"].any())
    position, lower, upper, difference = (
        np.r_[0, rows[column], float(column == "position")]
        for column in ("position", "lower", "upper", "difference")
    )
    axes.fill_between(position, lower, upper, color="#c9d6e6", alpha=0.6, linewidth=0)
    axes.plot(position, difference, color=COLOURS[outside])
    verdict = "leaves the band" if outside else "stays inside the band"
    alt = f"{title}: the ECDF difference {verdict}, reaching {number(np.abs(difference).max(), 2)}."
    x, y = Scale("fractional rank", ticks=(0, 0.5, 1)), Scale("ECDF − uniform")
    return Picture(f"{title} ({verdict})" if outside else title, alt, canvas.to_svg(x, y, 120))
