import numpy as np
import pandas as pd
import pytest

from tests.models.mixed.random_designs import random_case
from tests.models.mixed.studies import table
from valcard.errors import InputError
from valcard.models.mixed.datafit import fit_data
from valcard.models.mixed.summary import summary


@pytest.fixture
def data():
    return random_case(7).data.reset_index(drop=True)


def test_text_is_coded_in_level_order_like_a_studys_factor(data):
    numeric = fit_data(data, "y ~ a + (a | s)")
    text = np.where(data.a < 0, "low", "high")
    ordered = fit_data(
        data.assign(a=pd.Categorical(text, ["low", "unused", "high"])), numeric.formula
    )
    alphabetical = fit_data(data.assign(a=text), numeric.formula)
    assert ordered.levels == {"a": ("low", "high")}
    assert ordered.fixed == pytest.approx(numeric.fixed)
    assert alphabetical.fixed["a"] == pytest.approx(-numeric.fixed["a"])


def test_incomplete_rows_are_dropped_and_counted(data):
    holed = data.assign(y=data.y.mask(data.index < 3), s=data.s.mask(data.index == 5), b=np.nan)
    result = fit_data(holed, "y ~ a + (1 | s)")
    assert (result.rows, result.dropped) == (len(data) - 4, 4)
    assert result.fixed == pytest.approx(fit_data(data.drop([0, 1, 2, 5]), result.formula).fixed)
    assert "4 incomplete row(s) left out" in summary(result)


def test_units_keep_their_names_whatever_their_order(data):
    data["y"] += 100 * (data.s == 3)
    data["s"] = [f"person {20 - s}" for s in data.s]
    rows = table(fit_data(data, "y ~ (1 | s / b)").fit.estimates).loc["subject"].estimate
    assert rows["s"].idxmax() == ("Intercept", "person 17")
    assert ("Intercept", "person 17:-0.5") in rows["s:b"].index


def test_without_random_terms_it_is_least_squares(data):
    result = fit_data(data, "y ~ x")
    coefficients, covariance = np.polyfit(data.x, data.y, 1, cov=True)
    assert list(result.fixed.values()) == pytest.approx(coefficients[::-1])
    assert result.covariance == pytest.approx(covariance[::-1, ::-1])


@pytest.mark.parametrize(("family", "heading"), [("gaussian", "df2"), ("binomial", "Chi-square")])
def test_the_summary_tests_a_factor_with_several_levels(data, family, heading):
    result = fit_data(data.assign(y=data.y > 0), "y ~ k + (k || s)", family)
    effects = np.array(list(result.fixed.values()))[1:]
    wald = effects @ np.linalg.solve(result.covariance[1:, 1:], effects)
    section = summary(result).split("Effects with several terms\n")[1].splitlines()
    assert heading in section[0]
    assert section[1].split()[:3] == ["k", f"{wald / (2 if family == 'gaussian' else 1):.3f}", "2"]


@pytest.mark.parametrize(
    ("formula", "said"),
    [
        ("y ~ xx + (1 | s)", "no column 'xx'. Did you mean 'x'"),
        ("y ~ a + x + sum + (1 | s)", "'sum' is collinear with 'a' and 'x'"),
        ("y ~ one + (1 | s)", "'one' is collinear with 'Intercept'"),
        ("y ~ x + (1 | one)", "one level only"),
        ("y ~ g + (1 + g | s)", "'g' does not vary within any one 's'"),
        ("y ~ (a * g - g | s)", "'a:g' does not vary apart from 'a'"),
        ("k ~ a + (1 | s)", "not numeric"),
        ("y ~ infinite + (1 | s)", "infinite"),
        ("one ~ a + (1 | s)", "explain the response exactly"),
        ("y ~ 0 + k + (1 | s)", "'k' needs an intercept"),
        ("y ~ k + (1 | s) + (0 + k | s)", "'k' needs an intercept"),
        ("y ~ a:k + k + (1 | s)", "'a:k' needs 'a'"),
    ],
)
def test_a_model_that_the_data_cannot_support_is_explained(data, formula, said):
    data = data.assign(sum=data.a + data.x, one=1.0, infinite=data.x.mask(data.index == 0, np.inf))
    with pytest.raises(InputError, match=said):
        fit_data(data, formula)


def test_a_binomial_response_must_be_binary(data):
    with pytest.raises(InputError, match="is 0 or 1"):
        fit_data(data, "y ~ a + (1 | s)", "binomial")


@pytest.mark.parametrize("seed", [816, 1368, 22032])
def test_with_few_units_the_lower_of_two_minima_is_found(seed, monkeypatch):
    case = random_case(seed)
    best = fit_data(case.data, case.formula, method=case.method).fit
    monkeypatch.setattr("valcard.engines.mixed.gaussian.FEW_UNITS", 0)
    nearest = fit_data(case.data, case.formula, method=case.method).fit
    assert nearest.status == "ok"
    assert best.diagnostics["criterion"] < nearest.diagnostics["criterion"] - 0.1


def test_a_joint_test_of_terms_with_unequal_df_matches_lmertests_contestmd():
    case = random_case(7)
    result = fit_data(case.data, case.formula, method=case.method)
    df = table(result.fit.estimates).df["population", "", "k", ""]
    assert (result.joint["k"][0], df) == pytest.approx((0.3131247, 19.73171), rel=1e-3)
