"""The contents of `run.json`."""

import os
import platform
import shlex
from dataclasses import asdict
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from valcard.layout import FORMAT
from valcard.study.load import Study
from valcard.study.stages import StageDesign, Stages

_PACKAGES = ("valcard", "snakemake", "numpy", "scipy", "numba", "pandas")


def resolved_study(study: Study) -> dict[str, Any]:
    written = {key.casefold(): section for key, section in study.written.items()}
    return study.settings.model_dump(mode="json") | written


def study_record(stages: Stages) -> dict[str, Any]:
    """All that follows from the study and the code, and so decides whether tables are current."""
    study, model = stages.study, stages.study.model
    return {
        "format": FORMAT,
        "name": study.name,
        "title": study.settings.title or study.name,
        "study": resolved_study(study),
        "model": asdict(model.describe()),
        "effects": stages.tested_effects,
        "design_columns": list(study.designs[0].values),
        "designs": [_design(stages, design) for design in stages.grid],
        "null_designs": [_design(stages, each) for each in stages.designs.get("null_effects", [])],
        "analyses": [
            {
                "name": name,
                "method": model.describe_analysis(how),
                "bayesian": model.is_bayesian(how),
            }
            for name, how in study.designs[0].analyses.items()
        ],
        "stages": {"applicable": stages.applicable, "run": list(stages.designs)},
        "calibration": _from_prior(study, stages.designs.get("calibration")),
        "prior": _from_prior(study, stages.designs.get("prior")),
    }


def _design(stages: Stages, design: StageDesign) -> dict[str, Any]:
    first = design.series[0]
    return {
        "values": design.values,
        **first.point.model_dump(mode="json"),
        "seed": first.seed,
        "null": stages.is_null(first.point),
        "cells": {series.analysis_name: series.key for series in design.series},
    }


def _from_prior(study: Study, designs: list[StageDesign] | None) -> dict[str, Any] | None:
    if not designs:
        return None
    (series,) = designs[0].series
    method = study.model.describe_analysis(series.analysis)
    return designs[0].values | {"simulations": series.replications, "method": method}


def reproducing_command(path: Path) -> str:
    """Names no folder outside the working one, since cards get published."""
    path, here = path.resolve(), Path.cwd()
    shown = str(path.relative_to(here)) if path.is_relative_to(here) else path.name
    return shlex.join(["valcard", "run", f"./{shown}" if shown.startswith("-") else shown])


def machine_record(programs: dict[str, str]) -> dict[str, Any]:
    packages = {name: version(name) for name in _PACKAGES}
    return {
        "date": datetime.now(UTC).date().isoformat(),
        "versions": packages | {"python": platform.python_version()} | programs,
        "hardware": {
            "system": platform.system(),
            "processor": processor(),
            "cores": os.cpu_count(),
        },
    }


def processor() -> str:
    described = Path("/proc/cpuinfo")
    lines = described.read_text().splitlines() if described.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.machine())
