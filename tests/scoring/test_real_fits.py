"""The checks on real fits: faults are caught, and correct models are rarely accused.

Run with `-m slow -s` to print the figures of docs/card.md.
"""

import shutil
from collections import Counter

import pytest
from scipy import stats

import valcard
from tests.support import MIXED, ROOT, write_study
from valcard.scoring.verdicts import headline

pytestmark = pytest.mark.slow

SEEDS = range(1, 201)
CORRECT = {
    "mixed": MIXED
    | {
        "replications": 200,
        "design": MIXED["design"] | {"subjects": 16, "items": 12},
        "truth": MIXED["truth"] | {"population": {"Intercept": 10, "load": [0, 1]}},
    },
    "conjugate": {
        "model": str(ROOT / "tests" / "models" / "faulty" / "conjugate.py"),
        "replications": 100,
        "design": {"subjects": 12, "trials": 10},
        "truth": {"population": {"mean": 0.5}, "subject": {"sd": {"mean": 0.7}}},
        "sampler": {"draws": 200},
        "calibration": {"prior_simulations": 100, "subjects": 12, "trials": 10},
    },
}


def judge(folder, base, **changes):
    study = write_study(folder / "study.yaml", base, **changes)
    results = valcard.run_here(study, folder / "results")
    verdicts = results.read("verdicts")
    word = headline(verdicts, results.run)
    shutil.rmtree(results.directory)
    return word, verdicts.set_index("check")


@pytest.mark.parametrize(
    ("analysis", "outcome"),
    [
        ({"anova": "subject"}, "failed"),
        ({"formula": "y ~ load + (1 | subject) + (1 | item)"}, "failed"),
        ({"formula": "y ~ load + (1 + load | subject) + (1 | item)"}, "passed"),
    ],
    ids=["by-subject ANOVA", "missing slope", "right model"],
)
def test_the_false_positive_check_catches_a_wrong_analysis(tmp_path, analysis, outcome):
    word, verdicts = judge(
        tmp_path,
        MIXED,
        stages=None,
        replications=400,
        design__subjects=20,
        design__items=20,
        truth__subject={"sd": {"Intercept": 1, "load": 2}},
        analyses={"only": analysis},
    )
    print(f"\n{analysis}: {verdicts.loc['false positives', 'value']:.1%} false positives")
    assert verdicts.loc["false positives", "outcome"] == outcome
    assert word == {"failed": "not validated", "passed": "validated"}[outcome]


@pytest.mark.parametrize("model", CORRECT)
def test_a_correct_model_is_rarely_called_not_validated(tmp_path, model):
    headlines, failures = Counter(), Counter()
    for seed in SEEDS:
        word, verdicts = judge(tmp_path, CORRECT[model], seed=seed)
        headlines[word] += 1
        failures.update(verdicts.index[verdicts["outcome"] == "failed"])
    print(f"\n{model}: {dict(headlines)}; failed checks: {dict(failures)}")
    assert headlines["not validated"] <= stats.binom.ppf(0.95, len(SEEDS), 0.05)
    # A judge that never decides would also never accuse.
    assert headlines["validated"] > len(SEEDS) / 2
