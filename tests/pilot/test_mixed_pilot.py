"""From a pilot with a formula to a study that has its design and predicts its cell means."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import valcard
from tests.support import write_study
from valcard.design.terms import design_terms, model_matrix
from valcard.design.trials import row_count
from valcard.errors import InputError
from valcard.study.load import load_study


def planned(directory, pilot, formula, **options):
    """The study, its design at the pilot's own estimate, and the notes."""
    notes = []
    path = valcard.new(
        directory / "next.yaml",
        pilot=pilot,
        formula=formula,
        overwrite=True,
        report=notes.append,
        **options,
    )
    study = load_study(path)
    central = [
        each
        for each in study.designs
        if all(
            each.point.truth.population.get(term) == effect.estimate
            for term, effect in study.settings.targets.assurance.items()
        )
    ]
    return study, central[0], "\n".join(notes)


def simulated(directory, **changes):
    return valcard.simulate(write_study(directory / "source.yaml", **changes))


def estimates(data, formula, **options):
    table = valcard.fit(data, formula, report=[].append, **options).estimates
    return table[table["level"] != "subject"].set_index(["level", "group", "term"])


@pytest.fixture(scope="module")
def pilot(tmp_path_factory):
    """A within-subject and a counterbalanced factor, with slopes."""
    return simulated(
        tmp_path_factory.mktemp("pilot"),
        design__subjects=16,
        design__items=12,
        design__factors={
            "a": {"levels": ["a1", "a2"]},
            "b": {"levels": ["b1", "b2"], "counterbalanced": True},
        },
        truth__population={"Intercept": 10, "a": 1, "b": -2, "a:b": 1.5},
        truth__subject={"sd": {"Intercept": 2, "a": 2}, "correlation": {"Intercept~a": 0.3}},
    )


FORMULA = "y ~ a * b + (1 + a | subject) + (1 | item)"


def test_round_trip(tmp_path):
    factors = {
        "group": {"levels": ["a", "b"], "between": "subject", "shares": {"a": 1, "b": 2}},
        "kind": {"levels": ["new", "old"], "between": "item"},
        "prime": {"levels": ["p1", "p2", "p3"], "counterbalanced": True},
        "load": {"levels": ["high", "low"]},
    }
    effects = {"Intercept": 10, "group": 1, "kind": -1, "prime[p2]": 0.5, "prime[p3]": 1}
    effects |= {"load": 2, "age": 0.1, "kind:load": -1}
    data = simulated(
        tmp_path,
        design={
            **{"subjects": 180, "items": 60, "trials": 2, "missing": 0.1, "factors": factors},
            "covariates": {"age": {"mean": 30, "sd": 5, "between": "subject"}},
        },
        truth__population=effects,
        truth__subject={
            "sd": {"Intercept": 1, "load": 1.5},
            "correlation": {"Intercept~load": 0.5},
        },
    )
    data.to_csv(tmp_path / "pilot.csv", index=False)
    formula = "y ~ group + kind * load + prime + age + (1 + load | subject) + (1 | item)"
    _, central, notes = planned(tmp_path, tmp_path / "pilot.csv", formula)
    design, truth = central.point.design, central.point.truth

    factors["group"]["shares"] = {"a": 60, "b": 120}
    dump = design.model_dump(mode="json", exclude_defaults=True)
    assert dump["factors"] == factors
    assert "180 subjects and 60 items" in notes
    # Each tolerance is four standard errors.
    assert (design.trials, design.missing) == (2, pytest.approx(0.1, abs=0.006))
    age = design.covariates["age"]
    assert (age.mean, age.sd, age.between) == (
        *(pytest.approx(30, abs=1.5), pytest.approx(5, abs=1.1), "subject"),
    )
    errors = estimates(data, formula).loc["population"].droplevel("group")["se"]
    assert truth.population.keys() == effects.keys()
    for term, value in effects.items():
        assert abs(truth.population[term] - value) < 4 * errors[term]
    assert truth.subject.sd == pytest.approx({"Intercept": 1, "load": 1.5}, rel=4 / 360**0.5)
    assert truth.subject.correlation == pytest.approx({"Intercept~load": 0.5}, abs=0.23)
    assert truth.item.sd == pytest.approx({"Intercept": 1}, rel=4 / 120**0.5)
    assert truth.residual.sd == pytest.approx(2, rel=0.015)


def test_binomial_round_trip(tmp_path):
    data = simulated(
        tmp_path,
        family="binomial",
        design={"subjects": 150, "trials": 40, "factors": {"load": {"levels": ["a", "b"]}}},
        truth={"population": {"Intercept": 1, "load": -0.8}, "subject": {"sd": {"Intercept": 0.7}}},
    )
    data["y"] = np.where(data["y"], "correct", "error")
    study, central, _ = planned(tmp_path, data, "y ~ load + (1 | subject)", family="binomial")
    design, truth = central.point.design, central.point.truth
    assert (study.settings.family, design.items, design.trials) == ("binomial", None, 40)
    assert truth.population == pytest.approx({"Intercept": 1, "load": -0.8}, abs=0.25)
    assert truth.subject.sd == pytest.approx({"Intercept": 0.7}, abs=0.19)


CODES = st.sampled_from([(-1, 1), (0, 1), (1, 2), (-0.5, 0.5), (10, 30)])


@settings(derandomize=True, max_examples=8, deadline=None)
@given(a=CODES, b=CODES)
def test_the_pilots_coding_does_not_change_the_study(tmp_path_factory, pilot, a, b):
    directory = tmp_path_factory.mktemp("coding")
    coded = pilot.assign(a=np.where(pilot["a"] == "a1", *a), b=np.where(pilot["b"] == "b1", *b))
    study, central, _ = planned(directory, coded, FORMULA)
    truth, expected = central.point.truth, estimates(pilot, FORMULA)
    values = expected["estimate"].to_dict()
    found = {("population", "", term): value for term, value in truth.population.items()}
    found |= {("sd", "subject", term): value for term, value in truth.subject.sd.items()}
    found["correlation", "subject", "Intercept~a"] = truth.subject.correlation["Intercept~a"]
    assert found == pytest.approx({key: values[key] for key in found}, rel=1e-3)
    assert len(found) == 7
    se = study.settings.targets.assurance["a"].se
    assert se == pytest.approx(expected["se"]["population", "", "a"], rel=1e-3)


@pytest.mark.parametrize("terms", ["a + b + ab", "a + a:b", "0 + a + b"])
def test_cell_means_equal_the_fitted_ones_whatever_the_terms(tmp_path, pilot, terms):
    coded = pilot.assign(a=1.0 * (pilot["a"] == "a2"), b=1.0 * (pilot["b"] == "b2"))
    coded["ab"] = coded["a"] * coded["b"]
    formula = f"y ~ {terms} + (1 | subject) + (1 | item)"
    fixed = estimates(coded, formula).loc["population"].droplevel("group")["estimate"]
    columns = coded.assign(Intercept=1.0, **{"a:b": coded["ab"]})
    _, central, _ = planned(tmp_path, coded, formula)
    design, population = central.point.design, central.point.truth.population
    assert list(design.factors) == ["a", "b"]
    table = {name: coded[name].to_numpy(int).astype(str) for name in "ab"}
    terms = design_terms(design)
    means = model_matrix(design, terms, table) @ [population.get(t.name, 0) for t in terms]
    np.testing.assert_allclose(means, columns[fixed.index] @ fixed, atol=1e-4)


def test_the_sweep_spans_the_interval_of_the_chosen_effect(tmp_path, pilot):
    study, _, _ = planned(tmp_path, pilot, FORMULA, effect="b:a")
    row = estimates(pilot, FORMULA).loc["population", "", "a:b"]
    sweep = sorted({each.values["population.a:b"] for each in study.designs})
    assert sweep[::2] == pytest.approx(
        list(row[["lower", "estimate", "upper"]]), abs=row["se"] / 20
    )
    assert all(each.point.design.subjects % 2 == 0 for each in study.designs)


@pytest.mark.parametrize(
    ("codes", "written"), [((-1, 1), "(1 + a || subject)"), ((0, 1), "(1 + a | subject)")]
)
def test_independent_slopes_stay_so_unless_recoding_mixes_them(tmp_path, pilot, codes, written):
    coded = pilot.assign(a=np.where(pilot["a"] == "a1", *codes))
    _, central, _ = planned(tmp_path, coded, "y ~ a + (a || subject) + (1 | item)", method="ML")
    assert central.analyses["planned"] == {
        "formula": f"y ~ 1 + a + {written} + (1 | item)",
        "method": "ML",
    }
    assert bool(central.point.truth.subject.correlation) == (codes == (0, 1))


def test_edges_are_pointed_out(tmp_path, pilot):
    cell = pilot.groupby(["subject", "a"])["y"].transform("mean")
    noise = pilot["y"] - cell
    noise -= noise.groupby(pilot["item"]).transform("mean")
    tied = pilot.assign(y=noise + pilot["subject"] * np.where(pilot["a"] == "a1", 1, 2))
    study, _, notes = planned(tmp_path, tied, FORMULA)
    assert "CHECK: the item SD Intercept is estimated at or near 0" in notes
    assert "CHECK: the subject correlation Intercept~a is estimated at +1" in notes
    assert study.document.path.read_text().count("# CHECK") == 2
    assert "CHECK" not in planned(tmp_path, pilot, FORMULA)[2]


AWKWARD = [
    "no",
    "null",
    "007",
    "1,5",
    "a~b",
    "a:b",
    "x]",
    "=SUM(A1)",
    "<b>{{ 1 }}",
    "it's \"#",
    "条\n件",
]


@settings(derandomize=True, max_examples=15, deadline=None)
@given(
    st.lists(st.sampled_from(AWKWARD), min_size=2, max_size=3, unique=True),
    st.sampled_from(["trial", "2 back", "my.load", "class", "null", "größe (cm)", "a\n# b: c"]),
)
def test_awkward_names_stay_text_and_give_a_study(tmp_path_factory, pilot, levels, column):
    directory = tmp_path_factory.mktemp("awkward")
    labels = pd.Categorical.from_codes(pilot["item"] % len(levels), levels)
    data = pilot.assign(**{column: labels, "RT (ms)": pilot["y"]})
    formula = f"`RT (ms)` ~ `{column}` + (1 + `{column}` | subject) + (1 | item)"
    study, central, _ = planned(directory, data, formula)
    (factor,) = central.point.design.factors.values()
    if len(levels) == 2:
        assert list(factor.levels) == levels
    assert (len(factor.levels), factor.between) == (len(levels), "item")
    again = valcard.simulate(study.document.path)
    assert set(again.iloc[:, 2]) == set(factor.levels)


def test_trimmed_trials_count_as_lost(tmp_path, pilot):
    low = pilot["y"].quantile(0.25)
    _, central, notes = planned(tmp_path, pilot, FORMULA, trim=(low, np.inf))
    assert central.point.design.missing == 0.25
    assert "Dropped 96 rows" in notes


def test_unusual_group_names_are_asked_about(tmp_path, pilot):
    data = pilot.rename(columns={"subject": "who", "item": "what"})
    formula = "y ~ a + (1 | what) + (1 | who)"
    with pytest.raises(InputError, match="--subject and --item"):
        planned(tmp_path, data, formula)
    assert "16 subjects and 12 items" in planned(tmp_path, data, formula, subject="who")[2]


@pytest.mark.parametrize(
    ("change", "formula", "message"),
    [
        ({}, "y ~ c + (1 | subject)", "no column 'c'. The columns are: subject, item, a, b, y"),
        ({"y": 3}, FORMULA, "the response is constant"),
        ({"a": 3}, FORMULA, "'a' is"),
        ({"subject": 3}, FORMULA, "only one subject"),
        ({"a": lambda d: d["a"].mask(d.index == 4, "a3")}, FORMULA, "row 5 alone has 'a3'"),
        ({"a": lambda d: np.where(d["a"] == "a1", "(1)", "1")}, FORMULA, r"row 1: .*'\(1\)'"),
        ({}, "y ~ a + (1 | subject / a)", "cannot group by a:subject"),
        ({}, "y ~ a + (1 | item)", "a study has subjects"),
        (
            {"b": lambda d: d["b"].mask(d["a"] == "a1", "b1")},
            "y ~ a + b + (1 | subject)",
            "only 3 of the 4 combinations",
        ),
    ],
)
def test_bad_pilots_write_nothing(tmp_path, pilot, change, formula, message):
    with pytest.raises(InputError, match=message):
        planned(tmp_path, pilot.assign(**change), formula)
    assert not list(tmp_path.iterdir())


def test_no_study_is_planned_from_a_separated_fit(tmp_path, pilot):
    data = pilot.assign(y=(pilot["a"] == "a1") | (pilot["y"] > 10))
    with pytest.raises(InputError, match="no study can be planned"):
        planned(tmp_path, data, "y ~ a + (1 | subject)", family="binomial")


KINDS = [{}, {"between": "subject"}, {"between": "item"}, {"counterbalanced": True}]


@settings(derandomize=True, max_examples=20, deadline=None)
@given(
    st.lists(st.tuples(st.sampled_from(KINDS), st.integers(2, 3)), max_size=2),
    st.integers(1, 3),
    st.sampled_from([0, 0.2]),
)
def test_any_design_is_recognised(tmp_path_factory, kinds, trials, missing):
    directory = tmp_path_factory.mktemp("design")
    factors = {
        name: {"levels": ["x", "y", "z"][:count], **kind}
        for name, (kind, count) in zip("ab", kinds, strict=False)
    }
    design = {"subjects": 18, "items": 18, "trials": trials, "missing": missing, "factors": factors}
    truth = {"subject": {"sd": {"Intercept": 1}}, "residual": {"sd": 1}}
    data = simulated(directory, design=design, truth=truth)
    formula = f"y ~ {' * '.join(factors) or 1} + (1 | subject) + (1 | item)"
    found = planned(directory, data, formula)[1].point.design
    assert found.model_dump(mode="json", exclude_defaults=True).get("factors", {}) == factors
    assert (found.items, found.trials) == (18, trials)
    complete = row_count(found.model_copy(update={"subjects": 18}))
    assert found.missing == pytest.approx(1 - len(data) / complete, abs=1e-3)
