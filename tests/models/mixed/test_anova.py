import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.models.mixed.studies import analyse, crossed, factor, noisy, population, simulate


def anova(study, kind, data, family="gaussian"):
    return population(analyse(study, {"anova": kind}, data, family))


def test_two_levels_give_paired_and_independent_t_tests_and_their_combinations():
    study = crossed(14, 10)
    study["design"]["missing"] = 0.6
    data = simulate(study).data
    frame = pd.DataFrame(data)
    subjects = frame.pivot_table("y", "subject", "a").dropna()
    assert len(subjects) < 14  # some have lost a whole cell
    items = frame.groupby(["a", "item"]).y.mean().dropna()
    first = stats.ttest_rel(subjects.q, subjects.p)
    second = stats.ttest_ind(items["q"], items["p"])
    for kind, test in (("subject", first), ("item", second)):
        row = anova(study, kind, data).loc["a"]
        expected = [test.pvalue, test.df, *test.confidence_interval()]
        assert row[["p", "df", "lower", "upper"]].tolist() == pytest.approx(expected)
    assert anova(study, "both", data).p["a"] == pytest.approx(max(first.pvalue, second.pvalue))
    f1, f2 = first.statistic**2, second.statistic**2
    df = (f1 + f2) ** 2 / (f1**2 / second.df + f2**2 / first.df)
    assert anova(study, "minF'", data).p["a"] == pytest.approx(
        stats.f.sf(f1 * f2 / (f1 + f2), 1, df)
    )


@pytest.mark.parametrize("contrasts", ["deviation", "treatment", "helmert"])
def test_unequal_groups_give_the_one_way_anova(contrasts):
    group = factor(3, between="subject", shares={"p": 2}, contrasts=contrasts)
    study = noisy(subjects=17, trials=3, factors={"g": group})
    data = simulate(study).data
    means = pd.DataFrame(data).groupby(["g", "subject"]).y.mean()
    expected = stats.f_oneway(*(means[level] for level in "pqr")).pvalue
    assert anova(study, "subject", data).p["g"] == pytest.approx(expected)


def test_a_split_plot_design_gives_the_classical_sums_of_squares_and_the_mixed_model():
    study = noisy(factors={"g": factor(3, between="subject"), "w": factor(4)})
    data = simulate(study).data
    y = data["y"].reshape(3, 4, 4)  # groups, subjects in each, conditions
    subjects, cells = y.mean(axis=2, keepdims=True), y.mean(axis=1, keepdims=True)
    groups, conditions = subjects.mean(axis=1, keepdims=True), cells.mean(axis=0)

    def mean_square(deviations, df):
        return np.sum(np.broadcast_to(deviations, y.shape) ** 2) / df

    error = mean_square(y - subjects - cells + groups, 27)
    expected = [
        stats.f.sf(mean_square(groups - y.mean(), 2) / mean_square(subjects - groups, 9), 2, 9),
        stats.f.sf(mean_square(conditions - y.mean(), 3) / error, 3, 27),
        stats.f.sf(mean_square(cells - groups - conditions + y.mean(), 6) / error, 6, 27),
    ]
    for rows in (anova(study, "subject", data), population(analyse(study, None, data))):
        assert rows.p[["g", "w", "g:w"]].tolist() == pytest.approx(expected, rel=1e-4)
        assert rows.df[["g", "w", "g:w"]].tolist() == pytest.approx([9, 27, 27], rel=1e-4)


def test_proportions_are_tested_but_not_passed_off_as_logits():
    study = {"design": crossed(10, 20)["design"], "truth": {"population": {"a": 3}}}
    rows = anova(study, "subject", simulate(study, family="binomial").data, "binomial")
    assert rows.p["a"] < 0.01
    assert "estimate" not in rows


def test_a_group_that_lost_all_its_trials_fails_the_fit():
    study = crossed(10, 6)
    data = simulate(study).data
    data["y"][data["a"] == "p"] = np.nan
    with pytest.raises(ValueError, match="too few items"):
        anova(study, "item", data)
