"""The unit of caching: all replications of one analysis of one design, and their seeds."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from valcard.digest import digest, source_digest
from valcard.models.base import Analysis, Model
from valcard.paths import PACKAGE
from valcard.study.schema import Point

type Kind = Literal["recovery", "calibration", "prior"]

_SHARED_SOURCES = [
    PACKAGE / name
    for name in ("design", "rows.py", "study/series.py", "cells/compute.py", "cells/block.py")
]


def code_digest(model: Model, analysis: Analysis) -> str:
    return source_digest([*_SHARED_SOURCES, *model.sources(analysis)])


def design_seed(study_seed: int, kind: Kind, point: Point) -> str:
    """Leaves out defaults, so that a new setting in a later release changes no one's data."""
    return digest(study_seed, kind, point.model_dump(mode="json", exclude_defaults=True))


def generator(seed: str, replication: int, use: Literal["data", "fit"]) -> np.random.Generator:
    """Data and fit have separate streams, so that every analysis sees the same data."""
    stream = (replication, ("data", "fit").index(use))
    return np.random.default_rng(np.random.SeedSequence(int(seed, 16), spawn_key=stream))


@dataclass(frozen=True)
class Series:
    kind: Kind
    point: Point
    analysis_name: str
    analysis: Analysis
    seed: str
    code: str
    """The digest of the files that simulate and fit."""
    family: str
    keep_draws: bool
    replications: int

    @cached_property
    def key(self) -> str:
        """Names the folder of its cells: all that decides their numbers, and nothing else."""
        point = self.point.model_dump(mode="json")
        return digest(point, self.analysis, self.seed, self.code, self.family, self.keep_draws)

    def as_json(self) -> dict[str, Any]:
        return vars(replace(self)) | {"point": self.point.model_dump(mode="json")}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return replace(cls(**stored), point=Point.model_validate(stored["point"]))
