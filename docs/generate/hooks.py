"""Adds the generated parts to the docs site. Nothing here can fit a model."""

import json
import re
import shutil
from pathlib import Path
from typing import Any

from mkdocs.exceptions import Abort
from questions import open_questions
from reference import json_schema, study_reference

from valcard.card.brief import brief
from valcard.card.page import render
from valcard.errors import ValcardError
from valcard.paths import EXAMPLES, ROOT
from valcard.publishing import require_match
from valcard.results import Results


def _published() -> list[Results]:
    return [Results(folder) for folder in sorted(ROOT.glob("results/published/*/"))]


def _cards() -> str:
    entries = []
    for results in _published():
        name = results.directory.name
        said = " ".join(brief(results).removeprefix(f"{name}: ").splitlines())
        entries.append(
            f"## {results.run['title']}\n\n{said[0].upper()}{said[1:]}\n\n"
            f'<a href="cards/{name}.html">Open the card</a> of `config/studies/{name}.yaml`.'
        )
    return "\n\n".join(entries)


_GENERATORS = {"cards": _cards, "open questions": open_questions, "reference": study_reference}


def on_pre_build(config: Any) -> None:
    try:
        for results in _published():
            require_match(results, EXAMPLES / f"{results.directory.name}.yaml")
    except ValcardError as error:
        raise Abort(str(error)) from None


def on_page_markdown(markdown: str, **_: Any) -> str:
    return re.sub(r"<!-- generated: (.+) -->", lambda found: _GENERATORS[found[1]](), markdown)


def on_post_build(config: Any) -> None:
    site = Path(config["site_dir"])
    (site / "study.schema.json").write_text(json.dumps(json_schema(), indent=1))
    (site / "cards").mkdir(exist_ok=True)
    for results in _published():
        shutil.move(render(results), site / "cards" / f"{results.directory.name}.html")
