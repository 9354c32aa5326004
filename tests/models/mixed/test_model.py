import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from tests.models.mixed.studies import (
    analyse,
    crossed,
    factor,
    noisy,
    population,
    prepared,
    replicate,
    simulate,
    table,
)
from valcard.errors import InputError
from valcard.models.mixed import MixedModel

ITEM, SUBJECT, LISTS = {"between": "item"}, {"between": "subject"}, {"counterbalanced": True}


def effect(fits, column):
    return np.array([fit.estimates.columns[column][1] for fit in fits])


def agrees(hits, probability):
    return stats.binomtest(int(hits.sum()), hits.size, probability).pvalue > 0.001


def test_the_articles_design_has_its_closed_form_variance_and_power():
    fits, variance = (
        replicate(crossed(), None, 1500),
        4 * 80**2 / 50 + 40**2 / 100 + 4 * 200**2 / 5000,
    )
    assert variance == 560
    assert stats.kstest(effect(fits, "estimate"), stats.norm(50, variance**0.5).cdf).pvalue > 0.001
    assert stats.ttest_1samp(effect(fits, "se") ** 2, variance).pvalue > 0.001
    assert agrees(effect(fits, "p") < 0.05, 0.545)
    assert agrees((effect(fits, "lower") < 50) & (effect(fits, "upper") > 50), 0.95)
    assert agrees((effect(fits, "lower50") < 50) & (effect(fits, "upper50") > 50), 0.5)


@pytest.mark.parametrize(("options", "rate"), [(None, 0.05), ({"anova": "subject"}, 0.56)])
def test_false_positive_rates(options, rate):
    assert agrees(effect(replicate(crossed(effect=0), options, 1000), "p") < 0.05, rate)


def test_subjects_are_predicted_with_intervals_that_cover_their_true_coefficients():
    study, covered = crossed(), []
    study["truth"]["subject"]["sd"]["a"] = 100
    for seed in range(10):
        simulated = simulate(study, seed)
        rows = table(analyse(study, None, simulated.data).estimates).join(table(simulated.truth))
        covered += list(rows.loc["subject"].eval("lower < truth < upper"))
    assert len(covered) == 2000
    assert 0.92 < np.mean(covered) < 0.98


@pytest.mark.parametrize(
    ("design", "formula"),
    [
        ({"trials": 2}, "1 + (1 | subject)"),
        ({"factors": {"a": factor(**SUBJECT)}}, "a"),
        ({"factors": {"a": factor()}}, "a + (1 | subject)"),
        ({"factors": {"a": factor(), "b": factor()}}, "a * b + (1 + a + b | subject)"),
        (
            {"items": 8, "factors": {"a": factor(**ITEM), "b": factor(3, **SUBJECT)}},
            "a * b + (1 + a | subject) + (1 + b | item)",
        ),
        (
            {"items": 8, "factors": {"a": factor(**LISTS)}, "covariates": {"x": ITEM}},
            "a * x + (1 + a * x | subject) + (1 + a | item)",
        ),
    ],
)
def test_the_default_analysis_is_the_largest_that_the_design_identifies(design, formula):
    assert prepared(noisy(**design))[2] == {"formula": f"y ~ {formula}", "method": "REML"}


@settings(derandomize=True, deadline=None, max_examples=30, database=None)
@given(
    st.lists(st.tuples(st.integers(2, 3), st.sampled_from([{}, ITEM, SUBJECT])), max_size=2),
    st.sampled_from([{}, {"x": {"mean": 50}}, {"x": SUBJECT}]),
    st.sampled_from([0, 0.2]),
)
def test_any_design_is_fitted_and_every_row_has_a_truth(kinds, covariates, missing):
    factors = {"ab"[at]: factor(levels, **kind) for at, (levels, kind) in enumerate(kinds)}
    study = noisy(subjects=27, items=18, factors=factors, covariates=covariates, missing=missing)
    simulated = simulate(study)
    for options in (None, {"anova": "item"}):
        fit = analyse(study, options, simulated.data)
        assert fit.status == "ok"
        assert set(fit.estimates.labels) <= set(simulated.truth.labels)
        assert population(fit).p.between(0, 1).all()


def test_a_smaller_formula_in_another_order_keeps_the_truths_labels():
    study = noisy(items=8, factors={"a": factor(), "b": factor()})
    simulated = simulate(study)
    fit = analyse(study, {"formula": "y ~ b:a + b + (0 + b:a + b | subject)"}, simulated.data)
    assert [label.term for label in fit.estimates.labels[:6]] == [
        *("Intercept", "b", "a:b"),
        *("b", "a:b", "b~a:b"),
    ]
    assert set(fit.estimates.labels) <= set(simulated.truth.labels)


def test_a_fit_does_not_depend_on_the_fits_before_it():
    study = noisy(items=8, missing=0.2, factors={"a": factor()}, covariates={"x": SUBJECT})
    model, point, analysis = prepared(study)
    fit = model.fitter(point.design, analysis)
    fits = [fit(simulate(study, seed).data, None) for seed in range(3)]
    alone = analyse(study, None, simulate(study, 2).data)
    pd.testing.assert_frame_equal(
        table(fits[2].estimates), table(alone.estimates), check_exact=True
    )


@pytest.mark.parametrize(
    ("against", "method", "term", "df"),
    [
        ("y ~ 1 + (a | subject) + (1 | item)", "ML", "a", 1),
        ("y ~ a + (1 | subject) + (1 | item)", "REML", "model comparison", 2),
        ("y ~ 1 + (a || subject)", "ML", "model comparison", 3),
    ],
)
def test_a_likelihood_ratio_test_compares_the_two_criteria(against, method, term, df):
    study = crossed(20, 10)
    data = simulate(study).data
    full, reduced = (
        analyse(study, {"formula": formula, "method": method}, data).diagnostics["criterion"]
        for formula in (None, against)
    )
    tests = population(analyse(study, {"against": against}, data)).p.dropna()
    assert tests.to_dict() == pytest.approx({term: stats.chi2.sf(reduced - full, df)})


def test_cell_probabilities_are_simulated_and_trials_are_lost_at_the_stated_rate():
    design = {"subjects": 50, "trials": 200, "missing": 0.3, "factors": {"a": factor(3)}}
    study = {"design": design, "truth": {"cell_means": {"p": 0.1, "q": 0.5, "r": 0.8}}}
    simulated = simulate(study, family="binomial")
    frame = pd.DataFrame(simulated.data)
    assert agrees(frame.y.isna(), 0.3)
    for level, probability in study["truth"]["cell_means"].items():
        assert agrees(frame.y[frame.a == level].dropna(), probability)
    truth = table(simulated.truth).truth["population", ""].droplevel(1)
    assert truth["a[q]"] == pytest.approx(np.log(9))
    assert truth["a"] > 0


def test_separation_is_flagged_and_never_counts_as_not_significant():
    study = {"design": crossed(10, 20)["design"], "truth": {}}
    data = simulate(study, family="binomial").data
    data["y"][data["a"] == "q"] = 1
    fit = analyse(study, None, data, "binomial")
    assert (fit.status, fit.diagnostics["separation"]) == ("unconverged", True)
    assert population(fit).loc["a", ["estimate", "p"]].isna().all()


@pytest.mark.parametrize(
    ("options", "key", "said"),
    [
        ({"formula": "y ~ aa + (1 | subject)"}, "formula", "Did you mean 'a'"),
        ({"formula": "y ~ a + (1 | subjects)"}, "formula", "Did you mean 'subject'"),
        ({"formula": "rt ~ a"}, "formula", "response is 'y'"),
        (
            {"formula": "y ~ a + (1 + a | item)"},
            "formula",
            "'a' does not vary within any one 'item'",
        ),
        ({"formula": "y ~ a + (1 + a || item)"}, "formula", "cannot have a slope by 'item'"),
        ({"formula": "y ~ a + (1 | subject:item)"}, "formula", "cannot be told from noise"),
        (
            {"formula": "y ~ (1 | subject) + (a | subject)"},
            "formula",
            "'Intercept' varies .* twice",
        ),
        ({"formula": "y ~ exec(a)"}, "formula", "cannot call functions"),
        ({"formula": "y ~ 1", "against": "y ~ a"}, "against", "lacks 'a'"),
        ({"formula": "y ~ (a || subject)", "against": "y ~ (a | subject)"}, "against", "nested"),
        ({"formula": "y ~ a", "against": "y ~ 1 + a"}, "against", "own model"),
        ({"against": "y ~ (1 | item)", "method": "reml"}, "method", "REML cannot compare"),
        ({"anova": "item", "method": "ML"}, "method", "takes no `method`"),
        ({"anova": "items"}, "anova", "'subject', 'item', 'both' or 'minF'"),
        ({"formla": "y ~ a"}, "formla", "Did you mean 'formula'"),
    ],
)
def test_a_bad_analysis_stops_before_the_run(options, key, said):
    with pytest.raises(InputError, match=said) as caught:
        prepared(crossed(), options)
    assert caught.value.place == ("analyses", "mine", key)


@pytest.mark.parametrize(
    ("truth", "family", "place", "said"),
    [
        ({"population": {"aa": 1}}, "gaussian", "population aa", "Did you mean 'a'"),
        ({"item": {"sd": {"a": 1}}}, "gaussian", "item sd a", "between items"),
        ({"residual": None}, "gaussian", "", "need noise"),
        ({}, "binomial", "residual", "no residual SD"),
        ({"residual": None}, "binomial", "population", "is a logit"),
        ({"cell_means": {"p": 1, "q": 2}}, "gaussian", "population", "already decides"),
        (
            {"cell_means": {"p": 0.5, "q": 1}, "population": {}, "residual": None},
            *("binomial", "cell_means q", "below 1"),
        ),
    ],
)
def test_a_bad_truth_stops_before_the_run(truth, family, place, said):
    study = crossed()
    study["truth"] |= truth
    with pytest.raises(InputError, match=said) as caught:
        prepared(study, family=family)
    assert caught.value.place == ("truth", *place.split())


def test_designs_that_cannot_be_analysed_stop_before_the_run():
    with pytest.raises(InputError, match="'x:z' is collinear with"):
        prepared(noisy(subjects=3, trials=9, covariates={"x": SUBJECT, "z": SUBJECT}))
    with pytest.raises(InputError, match="needs items"):
        prepared(noisy(trials=2), {"anova": "minF"})
    with pytest.raises(InputError, match="too large"):
        prepared(noisy(subjects=4000, items=4000, factors={"a": factor(**LISTS)}))
    with pytest.raises(InputError, match="not a family"):
        MixedModel("poisson")


def test_checking_a_study_loads_no_slow_library():
    code = (
        "import sys; from valcard.models.mixed import MixedModel\n"
        "from valcard.study.schema import Design, Settings\n"
        "model, design = MixedModel(), Design(subjects=9, items=9)\n"
        "analysis = model.analyses(Settings(model='mixed'), design)['maximal']\n"
        "model.needs_compiling(analysis), model.seconds(design, analysis)\n"
        "print({'numba', 'pandas', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
