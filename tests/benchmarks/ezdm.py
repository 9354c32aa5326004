"""valcard's diffusion fit beside the program that brms writes, on the same data."""

import os
import tempfile
from contextlib import contextmanager
from itertools import product
from pathlib import Path

import cmdstanpy
import numpy as np
import pandas as pd
from arviz_stats.base import array_stats

from tests.benchmarks.peers import HERE, run_r
from valcard.models.ezdm import model
from valcard.study.schema import Point, Settings

DESIGNS = tuple(product((20, 50), (30, 100, 300)))
TRUTH = {
    "population": {"drift": 1.5, "bound": 1.0, "ndt": 0.3},
    "subject": {
        "sd": {"drift": 0.3, "bound": 0.2, "ndt": 0.2},
        "correlation": {"drift~bound": 0.4},
    },
}
SEED = 3131
# Changes to 20 subjects x 100 trials, to the population values and to the SDs.
UNUSUAL = {
    "10 subjects x 10 trials": ({"subjects": 10, "trials": 10}, {}, {}),
    "500 subjects x 100 trials": ({"subjects": 500}, {}, {}),
    "20 subjects x 3,000 trials": ({"trials": 3000}, {}, {}),
    "accuracy at chance": ({}, {"drift": 0}, {}),
    "accuracy 99%": ({}, {"drift": 3, "bound": 1.5}, {}),
    "accuracy 99.97%": ({}, {"drift": 4, "bound": 2}, {}),
    "an SD of 0": ({}, {}, {"ndt": 0}),
    "a within-subject effect": (
        {"factors": {"load": {"levels": ["high", "low"]}}},
        {"drift.load": 0.3},
        {"drift.load": 0.15},
    ),
}


def measure(designs=DESIGNS):
    """A row per (subjects, trials), with one data set each. Compiling is left out on both sides.

    `seconds` is all of valcard's fit, Python's preparation and diagnostics included, and
    `stan_seconds` is its sampler alone. `baseline_seconds` is the baseline's sampler alone.
    `ess` is the lowest bulk ESS over means, SDs, correlations and subjects' values, by arviz-stats.
    """
    cmdstanpy.disable_logging()
    with tempfile.TemporaryDirectory() as folder:
        rows, files = [], []
        for subjects, trials in designs:
            point = Point.read({"design": {"subjects": subjects, "trials": trials}, "truth": TRUTH})
            rng = np.random.default_rng([SEED, subjects, trials])
            data = model.simulator(point)(rng).data
            files.append(Path(folder, f"{subjects}x{trials}.csv"))
            pd.DataFrame(data).to_csv(files[-1], index=False)
            rows.append({"subjects": subjects, "trials": trials} | _valcard(point, data, rng))
        program = Path(folder, "baseline.stan")
        run_r(HERE / "ezdm.R", program, *files)
        baseline = cmdstanpy.CmdStanModel(stan_file=program)
        for row, file in zip(rows, files, strict=True):
            theirs = _baseline(baseline, file.with_suffix(".json"), row["subjects"])
            row |= {f"baseline_{name}": value for name, value in theirs.items()}
            for ratio, ess, seconds in (
                ("ratio", "ess", "seconds"),
                ("ratio_with_lp", "ess_with_lp", "seconds"),
                ("stan_ratio", "ess", "stan_seconds"),
            ):
                row[ratio] = (row[ess] / row[seconds]) / (theirs[ess] / theirs["seconds"])
    return rows


def measure_unusual(replications=3):
    """valcard alone, on inputs far from the standard grid."""
    rows = []
    for case, (design, population, sd) in UNUSUAL.items():
        truth = {
            "population": TRUTH["population"] | population,
            "subject": TRUTH["subject"] | {"sd": TRUTH["subject"]["sd"] | sd},
        }
        point = Point.read({"design": {"subjects": 20, "trials": 100} | design, "truth": truth})
        simulate, fitter, rng = model.simulator(point), _fitter(point), np.random.default_rng(SEED)
        with _cpu_seconds() as spent:
            fits = [fitter(simulate(rng).data, rng) for _ in range(replications)]
        rows.append(
            {
                "case": case,
                "seconds": (spent["own"] + spent["children"]) / replications,
                "ess": float(np.median([fit.diagnostics["ess_bulk"] for fit in fits])),
                "converged": f"{sum(fit.status == 'ok' for fit in fits)} of {replications}",
            }
        )
    return rows


def _fitter(point):
    analysis = model.analyses(Settings(model="ezdm"), point.design)["hierarchical"]
    return model.fitter(point.design, analysis)


@contextmanager
def _cpu_seconds():
    spent, before = {}, os.times()
    yield spent
    user, system, child_user, child_system, _ = np.subtract(os.times(), before).tolist()
    spent.update(own=user + system, children=child_user + child_system)


def _lowest_ess(draws, density):
    """`draws` is quantities x chains x iterations."""
    lowest = float(array_stats.ess(draws, method="bulk").min())
    return {"ess": lowest, "ess_with_lp": min(lowest, float(array_stats.ess(density)))}


def _valcard(point, data, rng):
    fitter = _fitter(point)
    with _cpu_seconds() as spent:
        fit = fitter(data, rng)
    draws = dict(fit.draws)
    density = draws.pop("lp__")
    return {
        "seconds": spent["own"] + spent["children"],
        "stan_seconds": spent["children"],
        **_lowest_ess(np.array(list(draws.values())), density),
    }


def _baseline(program, data_file, subjects):
    rng = np.random.default_rng(SEED)
    # From Stan's default starts the baseline can stall, so it gets those that bmm would give it.
    starts = [
        {
            "Intercept": rng.uniform(-1, 1),
            "Intercept_bound": np.log(rng.uniform(1, 2)),
            "Intercept_ndt": np.log(rng.uniform(0.25, 0.5)),
            "sd_1": rng.uniform(0.05, 0.1, 3),
            "z_1": rng.uniform(-0.5, 0.5, (3, subjects)),
            "L_1": np.eye(3),
        }
        for _ in range(4)
    ]
    with _cpu_seconds() as spent:
        fit = program.sample(
            data_file, chains=4, parallel_chains=1, seed=SEED, inits=starts, show_progress=False
        )
    drawn = fit.stan_variables()
    means = np.column_stack([drawn[f"Intercept{name}"] for name in ("", "_bound", "_ndt")])
    values = (means[:, None] + drawn["r_1"]).reshape(len(means), -1)
    draws = np.hstack([means, drawn["sd_1"], drawn["cor_1"], values]).T
    return {
        "seconds": spent["children"],
        **_lowest_ess(draws.reshape(len(draws), 4, -1), fit.method_variables()["lp__"].T),
    }
