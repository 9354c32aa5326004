"""One small matplotlib panel at a time, as SVG.

Panels are separate images so that the page can rearrange them for a phone. They share one Axes,
since making axes and ticks is most of matplotlib's cost.
"""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from io import BytesIO

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from valcard.card.words import number, percent
from valcard.rows import Floats

INK, FAINT = "#3b4350", "#e6e9ee"
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
"""Okabe and Ito's colours, which stay distinct under colour blindness."""
MARKERS = {"o": "●", "s": "■", "^": "▲", "D": "◆", "v": "▼", "P": "✚"}
"""Each series also has a shape, for print. The characters stand for them in legends."""

WIDTH, HEIGHT, BOTTOM, TOP = 240, 156, 31, 5  # points
_LONGEST_LABEL = 46
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "valcard",
    "text.parse_math": False,
    "font.size": 9,
    "font.sans-serif": ["Helvetica", "Arial", "Liberation Sans", "DejaVu Sans"],
    "text.color": INK,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.labelcolor": INK,
    "axes.edgecolor": "#9aa3b0",
    "axes.spines.left": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": FAINT,
    "xtick.bottom": False,
    "ytick.left": False,
    "xtick.color": INK,
    "ytick.color": INK,
    "xtick.major.pad": 1,
    "ytick.major.pad": 0,
    "lines.linewidth": 1.3,
    "lines.markersize": 4,
}


@dataclass(frozen=True)
class Scale:
    label: str = ""
    log: bool = False
    share: bool = False
    ticks: Sequence[float] | None = None
    """Left out, round numbers."""
    include: Sequence[float] = ()
    """Values that the axis must reach, whatever the data."""

    def place(self, values: ArrayLike) -> Floats:
        array = np.asarray(values, dtype=float)
        return np.log10(array) if self.log else array

    def show(self, value: float) -> str:
        return percent(value) if self.share else number(value)

    def layout(self, data: Floats) -> tuple[tuple[float, float], Floats, list[str]]:
        """The limits, tick positions and tick labels of an axis that holds the data."""
        reach = np.r_[data, self.place(self.include)]
        reach = reach[np.isfinite(reach)]
        low, high = (reach.min(), reach.max()) if len(reach) else (0, 1)
        flat = high - low <= 1e-6 * abs(high)
        margin = 0.1 * (abs(high) or 1) if flat else 0.05 * (high - low)
        low, high = low - margin, high + margin
        if self.ticks is not None:
            ticks = np.array(self.ticks)
        elif self.log:
            decades = 10.0 ** np.arange(np.floor(low), np.ceil(high))
            ticks = np.outer(decades, [1, 2, 5] if high - low < 3 else [1]).ravel()
        else:
            ticks = np.round(MaxNLocator(6, steps=[1, 2, 2.5, 5, 10]).tick_values(low, high), 12)
        kept: list[float] = []
        for tick in ticks:
            clear = not kept or self.place(tick) - self.place(kept[-1]) > (high - low) / 9
            if clear and low <= self.place(tick) <= high and not (self.share and tick > 1):
                kept.append(tick)
        digits = 6 if self.ticks is None or len({number(tick) for tick in kept}) < len(kept) else 3
        labels = [percent(tick) if self.share else number(tick, digits) for tick in kept]
        return (low, high), self.place(kept), labels


@contextmanager
def style() -> Iterator[None]:
    """The card's look, whatever the user's matplotlib settings."""
    with mpl.rc_context(), warnings.catch_warnings():
        mpl.rcdefaults()
        mpl.rcParams.update(_STYLE)  # type: ignore[arg-type]
        # The browser sets the text, with fonts that matplotlib does not know of.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


@cache
def _shared() -> tuple[Figure, Axes]:
    figure = Figure(dpi=72)
    axes = figure.add_axes((0, 0, 1, 1), autoscale_on=False)
    # A fixed title position spares matplotlib from measuring every tick label.
    axes.set_title("", y=1)
    return figure, axes


def blank() -> Axes:
    axes = _shared()[1]
    for artist in (*axes.lines, *axes.patches, *axes.collections, *axes.texts):
        artist.remove()
    axes.relim()
    return axes


def label(text: str) -> str:
    """Text that fits a panel and is valid in XML."""
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    half = _LONGEST_LABEL // 2
    return text if len(text) <= _LONGEST_LABEL else f"{text[: half - 1]}…{text[-half:]}"


def to_svg(x: Scale, y: Scale, height: float = HEIGHT) -> bytes:
    """Frames what was drawn since `blank`."""
    figure, axes = _shared()
    x_limits, x_ticks, x_labels = x.layout(axes.dataLim.intervalx)
    y_limits, y_ticks, y_labels = y.layout(axes.dataLim.intervaly)
    axes.set_xticks(x_ticks, x_labels)
    axes.set_yticks(y_ticks, y_labels)
    axes.set(xlim=x_limits, ylim=y_limits, xlabel=label(x.label), ylabel=label(y.label))
    left = 12 + 5 * max(map(len, y_labels), default=0) + (10 if y.label else 0)
    width, tall = WIDTH - left - 12, height - BOTTOM - TOP
    axes.xaxis.set_label_coords(0.5, -19 / tall)
    axes.yaxis.set_label_coords((12 - left) / width, 0.5)
    axes.set_position((left / WIDTH, BOTTOM / height, width / WIDTH, tall / height))
    figure.set_size_inches(WIDTH / 72, height / 72)
    buffer = BytesIO()
    unsigned = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    FigureCanvasSVG(figure).print_svg(buffer, metadata=unsigned)
    svg = buffer.getvalue()
    return b" ".join(svg[svg.index(b"<svg") :].split())
