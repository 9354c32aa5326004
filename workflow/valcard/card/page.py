"""The card: one HTML file, made from a study's summary tables alone."""

from base64 import b64encode
from pathlib import Path

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from valcard.card import canvas
from valcard.card.answer import answer, remark
from valcard.card.blocks import anchor
from valcard.card.checks import check_rows, headline
from valcard.card.sections import SECTIONS
from valcard.card.sections.record import extent
from valcard.card.stored import TABLES, Stored
from valcard.card.tables import MOST_ROWS
from valcard.files import write_text
from valcard.paths import REPORT
from valcard.results import Results, csv_text

__all__ = ["TABLES", "render"]


def _data_url(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{b64encode(content).decode()}"


def _csv_url(table: pd.DataFrame) -> str:
    # Seven digits are far beyond Monte Carlo precision, and halve the size of the page.
    short = table.astype(dict.fromkeys(table.select_dtypes("float64"), "float32"))
    # Excel takes a file without a byte-order mark for a legacy encoding.
    return _data_url(csv_text(short).encode("utf-8-sig"), "text/csv")


def render(results: Results) -> Path:
    """Writes `card.html` into the results folder."""
    stored = Stored(results)
    with canvas.style():
        sections = [section for build in SECTIONS if (section := build(stored))]
    templates = Environment(
        loader=FileSystemLoader(REPORT),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"data_url": _data_url, "csv_url": _csv_url, "anchor": anchor}
    templates.globals |= {
        "series_keys": list(zip(canvas.COLOURS, canvas.MARKERS.values(), strict=True)),
        "most_rows": MOST_ROWS,
    }
    page = templates.get_template("card.html.j2").render(
        title=stored.run["title"] or stored.run["name"],
        extent=extent(stored),
        headline=headline(stored),
        answer=answer(stored),
        remark=remark(stored),
        checks=check_rows(stored),
        sections=sections,
    )
    path = results.directory / "card.html"
    write_text(path, page)
    return path
