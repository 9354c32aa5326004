"""The commented study file that a pilot leads to."""

import re
import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from jinja2 import Environment, StrictUndefined

from valcard.pilot.findings import Findings
from valcard.pilot.proposal import Proposal

_TEMPLATE = Path(__file__).with_name("study.yaml.j2")


def study_text(source: str, found: Findings, proposal: Proposal, notes: Iterable[str]) -> str:
    environment = Environment(undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"yaml": _yaml, "comment": _comment}
    template = environment.from_string(_TEMPLATE.read_text(encoding="utf-8"))
    return template.render(source=source, found=found, plan=proposal, notes=notes)


def _yaml(value: Any, digits: int = 6) -> str:
    """One line of YAML. Text is quoted unless it is a plain word."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        plain = re.fullmatch(r"[A-Za-z][\w.~]*", value, re.ASCII) and yaml.safe_load(value) == value
        quoted = yaml.safe_dump(value, default_style='"', allow_unicode=True, width=float("inf"))
        return value if plain else quoted.strip()
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_yaml(k)}: {_yaml(v, digits)}" for k, v in value.items()) + "}"
    if isinstance(value, list | tuple):
        items = [_yaml(item, digits) for item in value]
        return items[0] if len(items) == 1 else f"[{', '.join(items)}]"
    if isinstance(value, int):
        return str(value)
    return np.format_float_positional(value + 0.0, digits, fractional=False, trim="-")


def _comment(text: str, indent: int = 0) -> str:
    """Users' text cannot end the comment, since nothing unprintable is left in it."""
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    start = " " * indent + "# "
    return textwrap.fill(
        printable, 100, initial_indent=start, subsequent_indent=start, break_on_hyphens=False
    )
