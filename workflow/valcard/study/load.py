"""A study file, read and checked in full before anything runs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from valcard import limits
from valcard.design.trials import check_design
from valcard.design.truth import known_term
from valcard.errors import InputError
from valcard.models import load_model
from valcard.models.base import Analysis, Model
from valcard.study.document import Document
from valcard.study.grid import Values, grid_points
from valcard.study.schema import Point, Settings, StudyFile


@dataclass(frozen=True)
class GridDesign:
    values: Values
    """Its value in each design column."""
    point: Point
    """Its design, and its truth in canonical spelling."""
    analyses: dict[str, Analysis]


@dataclass(frozen=True)
class Study:
    document: Document
    settings: Settings
    written: dict[str, Any]
    """`design` and `truth` as the file has them, lists and all."""
    model_source: tuple[str, str, str]
    """The arguments of `load_model`."""
    model: Model
    designs: list[GridDesign]

    @property
    def name(self) -> str:
        return self.document.path.stem


def load_study(path: str | Path) -> Study:
    document = Document(Path(path))
    with document.blamed():
        content = document.content
        written = {key: content[key] for key in content if key.casefold() in Point.model_fields}
        settings = _settings({key: content[key] for key in content if key not in written})
        points = grid_points(written)
        if (cells := len(points) * settings.replications) > limits.CELLS:
            raise InputError(
                f"{len(points):,} designs make {cells:,} cells; the limit is {limits.CELLS:,}. "
                "Lower the number.",
                ("replications",),
            )
        for _, point in points:
            check_design(point.design)
        source = (_model_name(settings, document.path), settings.family, settings.response)
        model = load_model(*source)
        designs = _checked_designs(model, settings, points)
        settings = _with_known_targets(settings, model.terms(points[0][1].design).population)
    return Study(document, settings, written, source, model, designs)


def _settings(given: dict[str, Any]) -> Settings:
    # Read as a whole file first, so that a misspelt `design` or `truth` gets its suggestion.
    StudyFile.read(given | {"design": {"subjects": 2}, "truth": {}})
    return Settings.read(given)


def _model_name(settings: Settings, path: Path) -> str:
    if settings.model.endswith(".py"):
        return str((path.parent / settings.model).absolute())
    return settings.model.casefold()


def _checked_designs(
    model: Model, settings: Settings, points: list[tuple[Values, Point]]
) -> list[GridDesign]:
    analyses: dict[str, dict[str, Analysis]] = {}
    designs = []
    for values, point in points:
        canonical = Point(design=point.design, truth=model.check_truth(point))
        if (layout := point.design.model_dump_json()) not in analyses:
            analyses[layout] = model.analyses(settings, point.design)
        designs.append(GridDesign(values, canonical, analyses[layout]))
    return designs


def _with_known_targets(settings: Settings, terms: list[str]) -> Settings:
    by_term = {
        key: {known_term(term, terms, ("targets", key, term)): given[term] for term in given}
        for key in ("width", "assurance")
        if isinstance(given := getattr(settings.targets, key), dict)
    }
    return settings.model_copy(update={"targets": settings.targets.model_copy(update=by_term)})
