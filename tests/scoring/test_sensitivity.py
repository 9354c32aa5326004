"""How large a coverage fault the check detects. With `-s`, prints the table of docs/card.md."""

import numpy as np
import pytest
from scipy import optimize, stats

from tests.scoring.synthetic import share_of, write_study

COMPARISONS = 40
"""About as many as the standard diffusion card makes."""


def outcomes(fits, comparisons):
    """The check's outcome at every possible count of covering intervals."""
    return np.array(
        [share_of(hits, fits).judge(comparisons)["outcome"] for hits in range(fits + 1)]
    )


def chance(happens, coverage):
    return stats.binom.pmf(np.flatnonzero(happens), len(happens) - 1, coverage).sum()


def coverage_at(happens, wanted):
    return optimize.brentq(lambda coverage: chance(happens, coverage) - wanted, 0.01, 0.999)


@pytest.mark.slow
@pytest.mark.parametrize("designs", [1, 6])
def test_more_replications_detect_smaller_faults_and_a_gross_one_rarely_passes(designs):
    detected = []
    for replications in (10, 25, 100):
        found = outcomes(designs * replications, COMPARISONS)
        detected.append(coverage_at(found == "failed", 0.8))
        print(
            f"\n{designs} x {replications}: fails 4 times in 5 at {detected[-1]:.1%}, "
            f"half the time at {coverage_at(found == 'failed', 0.5):.1%}; "
            f"95% passes {chance(found == 'passed', 0.95):.1%}, "
            f"85% passes {chance(found == 'passed', 0.85):.1%}"
        )
        assert chance(found == "passed", 0.85) <= 0.05
        assert chance(found == "failed", 0.925) <= 0.05 / COMPARISONS
    assert detected == sorted(detected)


@pytest.mark.slow
def test_whole_studies_get_the_outcomes_that_the_calculation_assumes(tmp_path):
    seen = set()
    for seed, narrowing in enumerate(np.linspace(0.3, 1.5, 30)):
        results = write_study(
            tmp_path,
            subjects=(20,),
            effects=(0.5,),
            replications=25,
            analyses={"narrow": narrowing},
            subject_rows=False,
            seed=seed,
        )
        comparisons, estimates = results.read("comparisons"), results.read("estimates")
        for row in comparisons.query("check == 'coverage'").itertuples():
            own = estimates[estimates["term"] == row.quantity]
            hits = own["truth"].between(own["lower"], own["upper"]).sum()
            assert row.outcome == share_of(hits, 25).judge(len(comparisons))["outcome"]
            seen.add(row.outcome)
    assert seen == {"passed", "undecided", "failed"}
