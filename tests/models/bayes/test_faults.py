"""Each planted fault is caught by the check that is meant for it, with real fits."""

import shutil

import pytest
import yaml

import valcard
from tests.support import EZDM, ROOT, STUDIES, write_study
from valcard.scoring.verdicts import headline

pytestmark = pytest.mark.slow

FAULTY = ROOT / "tests" / "models" / "faulty"


def judged(study, folder):
    results = valcard.run_here(study, folder / "results")
    verdicts = results.read("verdicts")
    print(verdicts[["check", "outcome", "value"]].to_string())
    return results, set(verdicts.check[verdicts.outcome == "failed"])


def test_coverage_catches_the_textbook_likelihood(tmp_path):
    results, failed = judged(STUDIES / "ezdm-textbook.yaml", tmp_path)
    assert failed == {"coverage"}
    bound = results.read("estimates").query("level == 'subject' and term == 'bound'")
    assert bound.truth.between(bound.lower, bound.upper).mean() < 0.85


@pytest.mark.parametrize("fault", ["none", "drops_jacobian", "ignores_data"])
def test_calibration_catches_a_wrong_program(fault, tmp_path):
    study = {
        "model": str(FAULTY / "plain.py"),
        "stages": ["calibration"],
        "design": {"subjects": 5, "trials": 4},
        "truth": {"population": {"mean": 1}, "subject": {"sd": {"mean": 0.5}}},
        "calibration": {"subjects": 5, "trials": 4, "simulations": 200},
        "analyses": {"plain": {"fault": fault}},
    }
    _, failed = judged(write_study(tmp_path / "plain.yaml", study), tmp_path)
    assert failed == (set() if fault == "none" else {"calibration"})


@pytest.mark.parametrize(
    ("ndt", "caught"), [("normal(-1.5, 0.5)", False), ("normal(5.4, 0.5)", True)]
)
def test_the_prior_check_catches_milliseconds(ndt, caught, tmp_path):
    study = write_study(tmp_path / "a.yaml", EZDM, stages=["prior"], priors__population__ndt=ndt)
    assert judged(study, tmp_path)[1] == ({"prior"} if caught else set())


def test_identifiability_catches_two_parameters_that_only_add_up(tmp_path):
    study = {
        "model": str(FAULTY / "summed.py"),
        "replications": 25,
        "design": {"subjects": 20, "trials": 50},
        "truth": {"population": {"a": 0.5, "b": -0.2}},
    }
    assert judged(write_study(tmp_path / "sum.yaml", study), tmp_path)[1] == {"identifiability"}


@pytest.mark.parametrize("bug", [False, True])
def test_the_mixture_example_is_not_validated_only_with_a_planted_bug(bug, tmp_path):
    copy = shutil.copytree(ROOT / "examples" / "mixture", tmp_path / "mixture")
    if bug:  # a wrong normalising constant
        program = (copy / "mixture.stan").read_text()
        (copy / "mixture.stan").write_text(program.replace("(0, kappa[c])", "(0, 1.1 * kappa[c])"))
    study = yaml.safe_load((copy / "mixture.yaml").read_text())
    small = {
        "design": {"subjects": 20, "trials": 100},
        "calibration": {"subjects": 10, "simulations": 20},
    }
    results, failed = judged(write_study(copy / "small.yaml", study | small), tmp_path)
    assert bool(failed) == bug
    assert ("not validated" in str(headline(results.read("verdicts"), results.run))) == bug
