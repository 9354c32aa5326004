import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, stats

from tests.scoring.synthetic import write_study
from valcard.scoring import curves
from valcard.scoring.answers import answers_table
from valcard.scoring.ceilings import ceiling_table
from valcard.scoring.uncertainty import wilson
from valcard.study.schema import Targets

SHIFT_FOR_80 = stats.norm.ppf(0.975) + stats.norm.ppf(0.8)


def answer(sizes=(10, 20, 40, 80), n=100, **powers):
    """The answer for all terms together, given each term's power at each size."""
    truth = {"population": dict.fromkeys(powers, 1)}
    run = {
        "analyses": [{"name": "main"}],
        "effects": list(powers),
        "design_columns": ["subjects"],
        "designs": [{"values": {"subjects": size}, "truth": truth} for size in sizes],
        "study": {"targets": Targets().model_dump()},
    }
    rows = [
        (design, term, value, *wilson(value, n))
        for term, values in powers.items()
        for design, value in enumerate(values)
    ]
    metrics = pd.DataFrame(rows, columns=["design", "term", "value", "lower", "upper"]).assign(
        analysis="main", level="population", metric="detection", n=n
    )
    return answers_table(metrics, pd.DataFrame({"term": []}), run).iloc[-1]


@pytest.mark.parametrize(
    ("powers", "status", "smallest", "by_value"),
    [
        ([0.3, 0.83, 0.95, 1.0], "met", 40, 20),
        ([0.3, 0.95, 0.7, 0.95], "met", 80, 80),
        ([0.9, 0.95, 1.0, 1.0], "met at the smallest design", 10, 10),
        ([0.1, 0.2, 0.5, 0.83], "undecided", np.nan, 80),
        ([0.1, 0.2, 0.3, 0.6], "not reached", np.nan, np.nan),
    ],
)
def test_the_cautious_bound_must_meet_the_target_and_keep_meeting_it(
    powers, status, smallest, by_value
):
    row = answer(a=powers)
    assert row.status == status
    assert [row.smallest, row.smallest_by_value] == pytest.approx([smallest, by_value], nan_ok=True)


def test_the_hardest_term_decides_for_all():
    row = answer(a=[0.9, 1, 1, 1], b=[0.2, 0.4, 0.7, 0.95])
    assert (row.term, row.limiting_term, row.smallest) == ("(all)", "b", 80)


@pytest.mark.parametrize("power", [0.76, 0.83, 0.86])
def test_the_replications_needed_would_settle_an_undecided_answer(power):
    powers = [0.1, 0.2, 0.5, power]
    needed = answer(a=powers).needed
    assert answer(n=needed, a=powers).status != "undecided"
    assert answer(n=needed * 0.7, a=powers).status == "undecided"


def test_the_curve_never_reaches_outside_the_grid():
    assert np.isnan(answer(a=[0.1, 0.2, 0.3, 0.6]).crossing)
    assert np.isnan(answer(a=[0.9, 0.95, 1, 1]).crossing)


def test_the_interval_of_a_crossing_covers_the_true_size():
    rng, sizes = np.random.default_rng(5), np.array([10, 30, 100, 300])
    power, true_size = curves.power_at(0.35 * np.sqrt(sizes), 0.05), (SHIFT_FOR_80 / 0.35) ** 2
    rows = [answer(sizes, 200, a=rng.binomial(200, power) / 200) for _ in range(100)]
    assert sum(row.crossing_lower <= true_size <= row.crossing_upper for row in rows) >= 88
    assert np.mean([row.crossing for row in rows]) == pytest.approx(true_size, rel=0.03)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.floats(-10, 10), min_size=1, max_size=9))
def test_the_isotonic_fit_matches_scipy(values):
    expected = optimize.isotonic_regression(values).x
    assert curves.isotonic(np.array([values]))[0] == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("sign", [1, -1])
def test_detectable_effect_and_average_power_match_closed_forms(tmp_path, sign):
    results = write_study(
        tmp_path,
        subjects=(50,),
        effects=tuple(sign * effect for effect in (0, 0.15, 0.3, 0.45, 0.6)),
        replications=4000,
        subject_rows=False,
        targets={"assurance": {"load": {"estimate": sign * 0.3, "se": 0.1}}},
    )
    row = results.read("answers").query("along == 'population.load'").iloc[0]
    assert row.crossing == pytest.approx(sign * SHIFT_FOR_80 / np.sqrt(50), rel=0.02)
    z = stats.norm(0.3 * np.sqrt(50), np.sqrt(1 + 0.1**2 * 50))
    assert results.read("assurance")["value"].item() == pytest.approx(
        z.sf(1.96) + z.cdf(-1.96), abs=0.015
    )


def test_width_and_r_are_answered(tmp_path):
    results = write_study(
        tmp_path, subjects=(20, 200), trials=(5, 30, 100), effects=(0.5,), targets={"width": 0.5}
    )
    answers = results.read("answers").query("term == '(all)'")
    width = answers.query("target == 'width' and along == 'subjects'").iloc[0]
    assert (width.smallest, width.crossing) == pytest.approx((200, (2 * 1.959964 / 0.5) ** 2))
    r = answers.query("target == 'r' and threshold == 0.8 and subjects == 200").iloc[0]
    assert (r.smallest, r.crossing) == pytest.approx((30, 10 / (1 / 0.64 - 1)), rel=0.03)


def test_the_ceiling_is_the_power_of_a_t_test_over_items():
    factors = {"kind": {"levels": ["a", "b"], "between": "item"}}
    point = {
        "design": {"subjects": 100, "items": 50, "factors": factors},
        "truth": {"population": {"kind": 50}, "item": {"sd": {"Intercept": 80}}},
    }
    run = {"designs": [point], "effects": ["kind"], "study": {"targets": Targets().model_dump()}}
    row = ceiling_table(run).iloc[0]

    def power(items):
        t = stats.nct(items - 2, 50 / (80 * np.sqrt(4 / items)))
        return t.sf(stats.t.ppf(0.975, items - 2)) + t.cdf(stats.t.ppf(0.025, items - 2))

    assert row.power == pytest.approx(power(50))
    assert power(row.fewest_items - 1) < 0.8 <= power(row.fewest_items)
