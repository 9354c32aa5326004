import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.scoring.synthetic import share_of, write_study
from valcard.scoring.calibration import ecdf_table
from valcard.scoring.verdicts import headline

SMALL = {"subjects": (20,), "bayesian": True}


def judged(results):
    verdicts = results.read("verdicts")
    return headline(verdicts, results.run), verdicts.set_index("check")


def test_a_sound_study_passes_all_six_checks(tmp_path):
    word, verdicts = judged(write_study(tmp_path, **SMALL))
    assert (word, list(verdicts["outcome"])) == ("validated", ["passed"] * 6)


@pytest.mark.parametrize(
    ("fault", "checks"),
    [
        ({"unconverged": 0.2}, ["computation"]),
        ({"failed": 0.2}, ["computation"]),
        ({"analyses": {"narrow": 0.6}, "effects": (0.5,)}, ["coverage"]),
        ({"analyses": {"narrow": 0.6}}, ["coverage", "false positives"]),
        ({"rank_power": 2}, ["calibration"]),
        ({"prior_scale": 1000}, ["prior"]),
        ({"contraction": 0.05}, ["identifiability"]),
        ({"tradeoff": -0.99}, ["identifiability"]),
        ({"shift": 0.7, "effects": (0.5,)}, ["coverage", "identifiability"]),
    ],
)
def test_each_fault_fails_its_own_check(tmp_path, fault, checks):
    word, verdicts = judged(write_study(tmp_path, **SMALL | fault))
    assert word == "not validated"
    assert list(verdicts.index[verdicts["outcome"] == "failed"]) == checks


def test_only_the_first_analysis_is_judged(tmp_path):
    assert judged(write_study(tmp_path, analyses={"right": 1, "wrong": 0.3}))[0] == "validated"


def test_a_stage_left_out_makes_the_card_incomplete(tmp_path):
    assert judged(write_study(tmp_path, **SMALL, skipped=["prior"]))[0] == "incomplete"


@pytest.mark.parametrize("subjects", [(20,), tuple(range(20, 50))])
def test_two_replications_are_undecided_however_many_designs_there_are(tmp_path, subjects):
    word, verdicts = judged(
        write_study(tmp_path, subjects=subjects, replications=2, subject_rows=False)
    )
    assert word == "undecided"
    assert (verdicts["outcome"] == "undecided").all()
    assert (verdicts["needed"] > 2).all()


def test_the_replications_needed_do_settle_a_sound_study(tmp_path):
    needed = judged(write_study(tmp_path, subjects=(20,), replications=2))[1]["needed"].max()
    assert judged(write_study(tmp_path, subjects=(20,), replications=int(needed)))[0] == "validated"


@pytest.mark.parametrize(
    ("hits", "n", "comparisons", "outcome"),
    [
        (95, 100, 1, "passed"),
        (90, 100, 1, "undecided"),
        (85, 100, 1, "failed"),
        (85, 100, 20, "undecided"),
        (9, 10, 1, "undecided"),
        (910, 1000, 1, "passed"),
    ],
)
def test_the_rule_on_counts(hits, n, comparisons, outcome):
    row = share_of(hits, n).judge(comparisons)
    assert row["outcome"] == outcome
    assert row["bound"] == pytest.approx(
        stats.binomtest(hits, n, alternative="greater").proportion_ci().low
    )


@pytest.mark.parametrize("simulations", [30, 100, 1000])
def test_uniform_ranks_leave_the_band_as_often_as_its_level_says(simulations):
    rng, sets = np.random.default_rng(2), 10_000
    band = ecdf_table(pd.DataFrame({"quantity": "a", "rank": np.zeros(simulations)}), 0.05)
    counts = rng.multinomial(simulations, np.full(100, 0.01), sets).cumsum(axis=1)[:, :-1]
    difference = counts / simulations - band["position"].to_numpy()
    outside = (difference < band["lower"].to_numpy()) | (difference > band["upper"].to_numpy())
    assert 0.04 < outside.any(axis=1).mean() < 0.057
    assert band["outside"].any()
