"""The designs that the mixed-model benchmark times."""

from typing import NamedTuple

from valcard.study.schema import Point

SUBJECT_SDS = {"Intercept": 100, "a": 40, "b": 80, "c": 60, "a:b": 80, "a:c": 40, "b:c": 40}
ITEM_SDS = {"Intercept": 80, "a": 60, "b": 70, "c": 50, "a:b": 70, "a:c": 30, "b:c": 30}
EFFECTS = {"Intercept": 800, "a": 50, "b": 20, "a:b": 70}
ITEM, WITHIN, LISTS = {"between": "item"}, {}, {"counterbalanced": True}


class Case(NamedTuple):
    name: str
    factors: dict
    subjects: int
    items: int
    missing: float = 0.0
    logit: float | None = None
    """The intercept of a binomial response. Its other values are those above, over 100."""
    r_fits: int = 5
    """How many data sets R fits: few where one takes long, and none where one takes minutes."""
    python_fits: int = 5

    @property
    def family(self):
        return "gaussian" if self.logit is None else "binomial"

    def point(self):
        factors = {name: {"levels": ["low", "high"], **kind} for name, kind in self.factors.items()}
        design = {"subjects": self.subjects, "items": self.items, "missing": self.missing}
        unit = 1 if self.logit is None else 100

        def among(values, names):
            allowed = {"Intercept", *names}
            return {t: value / unit for t, value in values.items() if {*t.split(":")} <= allowed}

        by_item = [name for name, kind in self.factors.items() if kind != ITEM]
        truth = {
            "population": among(EFFECTS, factors),
            "subject": {"sd": among(SUBJECT_SDS, factors), "correlation": {"Intercept~a": 0.2}},
            "item": {"sd": among(ITEM_SDS, by_item)},
        }
        if self.logit is None:
            truth["residual"] = {"sd": 200}
        else:
            truth["population"]["Intercept"] = self.logit
        return Point.read({"design": design | {"factors": factors}, "truth": truth})


USUAL = (
    Case("crossed", {"a": ITEM}, 100, 50, r_fits=10, python_fits=10),
    Case("missing-trials", {"a": ITEM}, 40, 32, missing=0.26, r_fits=20, python_fits=20),
    Case("two-by-two", {"a": WITHIN, "b": ITEM}, 50, 50, r_fits=2),
    Case("latin-square", {"a": LISTS, "b": LISTS}, 48, 40, r_fits=1, python_fits=2),
    Case("binomial", {"a": ITEM}, 100, 50, logit=0),
    Case(
        "binomial-two-by-two", {"a": WITHIN, "b": ITEM}, 30, 50, logit=0.3, r_fits=1, python_fits=2
    ),
)
UNUSUAL = (
    Case("10 subjects", {"a": ITEM}, 10, 20, r_fits=20, python_fits=20),
    Case("500 subjects", {"a": ITEM}, 500, 50, r_fits=2, python_fits=2),
    Case("20 subjects x 400 items", {"a": LISTS}, 20, 400, r_fits=2, python_fits=2),
    Case("80% lost", {"a": ITEM}, 100, 50, missing=0.8),
    Case("maximal 2x2x2", dict.fromkeys("abc", LISTS), 56, 32, r_fits=0, python_fits=1),
    Case("rare outcomes", {"a": ITEM}, 100, 50, logit=-4.5, r_fits=3),
)
LARGEST = Case("1,000 x 500", {"a": ITEM}, 1000, 500, missing=0.1)
