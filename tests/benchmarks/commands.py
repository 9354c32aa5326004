"""The cost of whole commands, as users call them."""

import json
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import yaml

import valcard
from tests.support import ROOT, STUDIES, write_study

# A small process starts the command, since a child's peak memory includes its parent's.
METER = """
import json, resource, subprocess, sys, time
start = time.time()
subprocess.run(sys.argv[1:], check=True, stdout=sys.stderr)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(json.dumps([time.time() - start, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024]))
"""


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float
    """Of the largest process."""


def cost(directory, *command):
    metered = [sys.executable, "-c", METER, *map(str, command)]
    done = subprocess.run(metered, cwd=directory, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return Cost(*json.loads(done.stdout))


def median_wall(directory, *command):
    return sorted(cost(directory, *command).wall for _ in range(5))[2]


def snakemake(study, cores=2, *settings):
    snakefile = ["--snakefile", ROOT / "Snakefile"]
    return ["snakemake", *snakefile, "--cores", cores, "--config", f"studies={study}", *settings]


def variant(directory, name, **changes):
    base = yaml.safe_load((STUDIES / f"{name}.yaml").read_text())
    return write_study(directory / f"{name}.yaml", base, **changes)


@contextmanager
def scratch():
    with TemporaryDirectory() as name:
        yield Path(name)


def first_run(*command):
    """With the model compiled, but no cell stored."""
    with scratch() as directory:
        return cost(directory, *command)


def warm_up():
    with scratch() as directory:
        for name in ("ezdm-standard", "crossed", "binomial"):
            valcard.run_here(variant(directory, name, replications=1), directory / name)


def after_a_run(study):
    """Seconds for `render`, and for a rerun with nothing to do."""
    with scratch() as directory:
        cost(directory, *snakemake(study))
        render = median_wall(directory, "valcard", "render", f"results/{study.stem}")
        return render, median_wall(directory, *snakemake(study))


def estimate_over_actual(study):
    with scratch() as directory:
        estimated = valcard.check(study, directory).time.seconds
        return estimated / cost(directory, "valcard", "run", study).wall


def by_interface(study):
    """Seconds on one core through Python, the command and Snakemake, and the last on two."""
    in_python = f"import valcard; valcard.render(valcard.run_here({str(study)!r}, 'results'))"
    commands = (
        [sys.executable, "-c", in_python],
        ["valcard", "run", study, "-c1"],
        snakemake(study, 1),
        snakemake(study, 2),
    )
    return [first_run(*command).wall for command in commands]


def large_study():
    """100 designs x 1,000 replications: seconds to the first cell, the run, and a rerun."""
    with scratch() as directory:
        sizes = {
            "design__subjects": list(range(20, 120, 10)),
            "design__items": list(range(10, 60, 5)),
        }
        study = variant(
            directory, "crossed", truth__population__category=50, analyses=None, **sizes
        )
        began = time.time()
        run = cost(directory, *snakemake(study))
        first_cell = min(path.stat().st_mtime for path in directory.glob("results/*/cells/*/*"))
        return first_cell - began, run, cost(directory, *snakemake(study)).wall


def large_pilot():
    """Seconds to read, summarise and check a million diffusion trials, imports included."""
    import numpy as np
    import pandas as pd

    rng, rows = np.random.default_rng(0), 1_000_000
    trials = {
        "subject": np.arange(rows) // 5000,
        "rt": (0.3 + rng.gamma(2, 0.15, rows)).round(4),
        "correct": rng.binomial(1, 0.8, rows),
    }
    with scratch() as directory:
        pd.DataFrame(trials).to_csv(directory / "pilot.csv", index=False)
        reading = "import valcard; valcard.read_data('pilot.csv', model='ezdm')"
        return median_wall(directory, sys.executable, "-c", reading)
