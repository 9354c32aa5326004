"""CPU time per mixed-model replication, beside lmerTest or glmer, glmm and mixedlm.

Our time covers set-up, simulating, fitting, testing and predicting subjects. The peers are given
finished data sets, our first few, and only fit and test.
"""

import json
import subprocess
import sys
import time
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from tests.benchmarks.mixed_cases import LARGEST, UNUSUAL, USUAL
from tests.benchmarks.peers import HERE, ONE_THREAD, run_r
from valcard.design.terms import design_terms, model_matrix
from valcard.models.mixed import MixedModel
from valcard.study.schema import Settings

TIMED_SECONDS = 5


def _ours(case, replications):
    """Seconds per replication, and the fits."""
    model, point = MixedModel(case.family), case.point()
    analysis = model.analyses(Settings(model="mixed"), point.design)["maximal"]
    model.compile(analysis)
    model.fitter(point.design, analysis)  # imports are not part of a replication
    start = time.process_time()
    simulate, fit = model.simulator(point), model.fitter(point.design, analysis)
    fits = [fit(simulate(rng).data, rng) for rng in map(np.random.default_rng, range(replications))]
    return (time.process_time() - start) / replications, fits


def _frames(case, count):
    """Our first data sets, with a numeric column for each term."""
    import pandas as pd

    point = case.point()
    simulate, terms = MixedModel(case.family).simulator(point), design_terms(point.design)
    for seed in range(count):
        data = simulate(np.random.default_rng(seed)).data
        codes = model_matrix(point.design, terms, data).T
        columns = {t.name.replace(":", "_"): code for t, code in zip(terms, codes, strict=True)}
        ids = {group: data[group].astype(str) for group in ("subject", "item")}
        yield pd.DataFrame(ids | columns | {"y": data["y"]}).dropna(ignore_index=True)


def _spelt_out(case):
    """The maximal formula over those columns, since glmm takes no `*` in a random term."""
    terms = MixedModel().terms(case.point().design)
    fixed, subject, item = (
        " + ".join(["1", *names[1:]]).replace(":", "_")
        for names in (terms.population, terms.subject, terms.item)
    )
    return f"y ~ {fixed} + ({subject} | subject) + ({item} | item)"


def _glmm(frame, formula, family):
    import glmm

    glmm.fit(frame, formula, family)  # its fit includes the tests


def _mixedlm(frame, formula, family):
    import mixedlm

    if family == "binomial":
        fit = mixedlm.glmer(formula, frame, family=mixedlm.families.Binomial())
        fit.vcov()
    else:
        fit = mixedlm.lmer(formula, frame)
        mixedlm.pvalues_with_ddf(fit)


def _time_python(peer, case):
    results = []
    with warnings.catch_warnings(action="ignore"):
        small = UNUSUAL[0]._replace(logit=case.logit and 0)
        peer(next(_frames(small, 1)), _spelt_out(small), small.family)  # loads the peer's code
        formula = _spelt_out(case)
        for frame in _frames(case, case.python_fits):
            start = time.process_time()
            peer(frame, formula, case.family)
            results.append(time.process_time() - start)
    return results


def _time_r(case):
    with TemporaryDirectory() as folder:
        files = [Path(folder) / f"{at}.csv" for at in range(case.r_fits)]
        for file, frame in zip(files, _frames(case, case.r_fits), strict=True):
            frame.to_csv(file, index=False)
        return json.loads(run_r(HERE / "mixed.R", _spelt_out(case), case.family, *files))


def measure_case(case):
    _ours(case, 1)  # loads our code, as a first fit does for each peer
    rough, _ = _ours(case, 5)
    seconds, _ = _ours(case, max(20, round(TIMED_SECONDS / rough)))
    peers = {
        "lme4": _time_r(case),
        "glmm": _time_python(_glmm, case),
        "mixedlm": _time_python(_mixedlm, case),
    }
    row = {"case": case.name, "family": case.family, "valcard_seconds": seconds}
    for peer, results in peers.items():
        row[f"{peer}_seconds"] = float(np.mean(results)) if results else None
    return row | {
        "times_lme4": row["lme4_seconds"] and row["lme4_seconds"] / seconds,
        "times_faster_other": min(row["glmm_seconds"], row["mixedlm_seconds"]) / seconds,
    }


def measure(cases=USUAL):
    """One row per case. `lme4_seconds` of `crossed` is lmerTest's cost per fit of crossed.yaml."""
    return [measure_case(case) for case in cases]


def measure_largest():
    """One fit of 1,000 subjects x 500 items in a process of its own, start-up included."""
    command = ["env", *(f"{name}={value}" for name, value in ONE_THREAD.items()), sys.executable]
    command += ["-c", "from tests.benchmarks.mixed import _largest; _largest()"]
    _ours(UNUSUAL[0], 1)  # compiles, if that is still to do
    return json.loads(subprocess.check_output(command, cwd=HERE.parents[1]))


def _largest():
    _, (fit,) = _ours(LARGEST, 1)
    status = Path("/proc/self/status").read_text()  # ru_maxrss would count the parent's memory
    megabytes = int(status.split("VmHWM:")[1].split()[0]) / 1024
    row = {"case": LARGEST.name, "status": fit.status, "seconds": time.process_time()}
    print(json.dumps(row | {"megabytes": megabytes}))
