"""Whole studies of the diffusion model, with real fits."""

import os
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import psutil
import pytest
import yaml
from scipy import stats

import valcard
from tests.models.ezdm.support import REFERENCE
from tests.support import ROOT, STUDIES, write_study

pytestmark = pytest.mark.slow


def test_the_standard_study_passes_the_gate_and_agrees_with_the_published_one(tmp_path):
    results = valcard.run_here(STUDIES / "ezdm-standard.yaml", tmp_path)
    assert results.read("fits").status.tolist() == ["ok"] * 60
    keys = ["subjects", "trials", "level", "term", "metric"]
    published = pd.read_csv(REFERENCE / "published.csv")
    published = published[published.metric.str.fullmatch("width|r|reliability_.*")]
    ours = results.read("metrics").astype(dict.fromkeys(keys[2:], str))
    both = published.merge(ours, on=keys, suffixes=("_published", ""))
    assert len(both) == len(published)
    # Both sides have ten replications. Where the source gives no error, ours stands in for it.
    error = np.hypot(both.mcse, both.mcse_published.fillna(both.mcse))
    both["t"] = (both.value - both.value_published) / error
    worst = both.loc[both.t.abs().nlargest(3).index, [*keys, "value", "value_published", "t"]]
    print(worst.to_string(), f"\n{len(both)} figures")
    assert both.t.abs().max() < stats.t.isf(0.025 / len(both), 18), worst


def test_calibration_converges_and_passes(tmp_path):
    study = yaml.safe_load((STUDIES / "ezdm-standard.yaml").read_text())
    path = write_study(tmp_path / "calibration.yaml", study, stages=["calibration"])
    results = valcard.run_here(path, tmp_path / "results")
    fits = results.read("calibration_fits")
    print(fits.groupby(["status", "attempts"], observed=True).cpu_seconds.agg(["size", "mean"]))
    assert len(fits) == 100
    assert (fits.status == "ok").sum() >= 99
    assert results.read("verdicts").set_index("check").outcome["calibration"] == "passed"


def test_the_study_of_condition_effects(tmp_path):
    study = yaml.safe_load((ROOT / "config/studies/ezdm-conditions.yaml").read_text())
    path = write_study(tmp_path / "conditions.yaml", study, replications=25)
    results = valcard.run_here(path, tmp_path / "results")
    fits = pd.concat(map(results.read, ("fits", "null_fits", "calibration_fits")))
    outcomes = results.read("verdicts").set_index("check").outcome
    power = results.read("metrics").query("level == 'population' and metric == 'detection'")
    power = power[power.term.isin(["drift.load", "bound.group"])]
    null = results.read("null_estimates")
    found = (
        (null.p < 0.05).groupby(null.term.astype(str)).agg(["sum", "size"]).filter(like=".", axis=0)
    )
    print(
        outcomes, power[["subjects", "term", "value"]], found, fits.status.value_counts(), sep="\n"
    )
    assert (fits.status == "ok").mean() >= 0.98
    assert outcomes["calibration"] == "passed"
    assert "failed" not in set(outcomes)
    assert power.query("subjects == 40").value.min() > 0.6
    assert stats.binomtest(*found.sum(), 0.05, alternative="greater").pvalue > 0.01
    # An effect whose true SD is 0 is tested cautiously, since the fit cannot rule out a larger SD.
    varying = found.drop(["bound.load", "ndt.load", "bound.load:group", "ndt.load:group"])
    assert stats.binomtest(*varying.sum(), 0.05).pvalue > 0.01


def test_no_sampler_outlives_a_killed_job():
    script = (
        "from tests.models.ezdm.support import point, simulate_and_fit\n"
        "simulate_and_fit(point(subjects=50), sampler={'draws': 100_000})"
    )
    with subprocess.Popen([sys.executable, "-c", script], cwd=ROOT) as job:
        samplers = []
        while not samplers and job.poll() is None:
            time.sleep(0.2)
            samplers = [c for c in psutil.Process(job.pid).children() if "sample" in c.cmdline()]
        os.kill(job.pid, signal.SIGKILL)
    (sampler,) = samplers
    time.sleep(3)
    assert not sampler.is_running() or sampler.status() == psutil.STATUS_ZOMBIE
