"""Fitting the EZ diffusion model to a table of real summaries."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from valcard.models.ezdm import model
from valcard.models.ezdm.summaries import COLUMNS
from valcard.rows import Data, Fit
from valcard.study.schema import Design, Factor, Settings


def fit_summaries(
    table: Data, factors: Mapping[str, Factor], seed: int, options: Mapping[str, Any] | None = None
) -> Fit:
    """Fits one row per subject and condition. Rows may be absent, and counts may differ."""
    data = {name: np.asarray(table[name]).astype(str) for name in ("subject", *factors)}
    data |= {name: np.asarray(table[name], dtype=float) for name in COLUMNS}
    design = Design.read({"subjects": len(set(data["subject"])), "factors": dict(factors)})
    settings = Settings(model="ezdm", analyses={"fit": dict(options or {})})
    analysis = model.analyses(settings, design)["fit"]
    return model.fitter(design, analysis)(data, np.random.default_rng(seed))
