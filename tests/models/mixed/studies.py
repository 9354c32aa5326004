"""Small ways to drive the mixed model as the workflow does."""

import numpy as np
import pandas as pd

from valcard.models.mixed import MixedModel
from valcard.study.schema import Point, Settings


def factor(levels=2, **kind):
    return {"levels": ["p", "q", "r", "s"][:levels], **kind}


def crossed(subjects=100, items=50, effect=50, item_sd=80, subject_sd=100):
    """The design of DeBruine and Barr (2021)."""
    factors = {"a": factor(between="item")}
    subject = {"sd": {"Intercept": subject_sd, "a": 40}, "correlation": {"Intercept~a": 0.2}}
    return {
        "design": {"subjects": subjects, "items": items, "factors": factors},
        "truth": {
            "population": {"Intercept": 800, "a": effect},
            "subject": subject,
            "item": {"sd": {"Intercept": item_sd}},
            "residual": {"sd": 200},
        },
    }


def noisy(**design):
    truth = {"subject": {"sd": {"Intercept": 1}}, "residual": {"sd": 1}}
    return {"design": {"subjects": 12} | design, "truth": truth}


def prepared(study, options=None, family="gaussian"):
    """The model, the checked design point and the resolved analysis."""
    model, point = MixedModel(family), Point.read(study)
    point = Point(design=point.design, truth=model.check_truth(point))
    settings = Settings(model="mixed", analyses={"mine": options})
    return model, point, model.analyses(settings, point.design)["mine"]


def simulate(study, seed=0, family="gaussian"):
    model, point, _ = prepared(study, family=family)
    return model.simulator(point)(np.random.default_rng(seed))


def analyse(study, options, data, family="gaussian"):
    model, point, analysis = prepared(study, options, family)
    return model.fitter(point.design, analysis)(data, None)


def replicate(study, options, count, seed=0, family="gaussian"):
    model, point, analysis = prepared(study, options, family)
    make, fit = model.simulator(point), model.fitter(point.design, analysis)
    rng = np.random.default_rng(seed)
    return [fit(make(rng).data, rng) for _ in range(count)]


def table(rows):
    return pd.DataFrame(rows.columns, pd.MultiIndex.from_tuples(rows.labels)).sort_index()


def population(fit):
    return table(fit.estimates).loc["population", ""].droplevel(1)
