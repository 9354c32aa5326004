"""Trying a user's model on one small cell, to say what is wrong before a whole study runs."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from valcard.errors import InputError
from valcard.models.base import Analysis, Model
from valcard.models.bayes.loading import explaining
from valcard.models.bayes.model import HierarchicalModel
from valcard.rows import Data
from valcard.study.schema import Point, Sampler

_SUBJECTS = 10
_TRIALS = 30
_BRIEF = Sampler(chains=2, warmup=100, draws=50, attempts=1)


def try_model(model: Model, point: Point, analyses: Mapping[str, Analysis]) -> None:
    """Raises InputError at the first fault."""
    assert isinstance(model, HierarchicalModel)
    point = _shrunk(point, model.fewest_trials)
    with explaining(Path(model.files[0]), [each.name for each in model.parameters]):
        simulate = model.simulator(point)
        data, again = (simulate(np.random.default_rng(1)).data for _ in range(2))
        _require_same(data, again, "simulate")
        for analysis in analyses.values():
            model.prior_predictor(point.design, analysis)(np.random.default_rng(1))
            brief = {**analysis, "sampler": _BRIEF.model_dump()}
            fit = model.fitter(point.design, brief)
            draws = fit(data, np.random.default_rng(1)).draws
            if not all(np.isfinite(each).all() for each in draws.values()):
                raise InputError("the fit returned draws that are not finite. Check its formulas.")
            if model.fit:
                _require_same(draws, fit(data, np.random.default_rng(1)).draws, "fit")
                model.calibrator(point.design, brief)(np.random.default_rng(1))


def _shrunk(point: Point, fewest_trials: int) -> Point:
    design = point.design
    grouped = any(factor.between for factor in design.factors.values())
    enough = int(np.ceil(max(_TRIALS, fewest_trials + 1) / (1 - design.missing)))
    sizes = {
        "subjects": design.subjects if grouped else min(design.subjects, _SUBJECTS),
        "trials": min(design.trials, enough),
    }
    return point.model_copy(update={"design": design.model_copy(update=sizes)})


def _require_same(first: Data, second: Data, function: str) -> None:
    for name, column in first.items():
        if not np.array_equal(column, second[name], equal_nan=column.dtype.kind == "f"):
            raise InputError(
                f"`{function}` ignores the random generator it was given: the same seed gave "
                f"different values of '{name}'. Draw every random number from `rng`."
            )
