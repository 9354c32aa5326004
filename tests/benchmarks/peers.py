"""Running the R peers, which live in an environment of their own."""

import os
import shutil
import subprocess
from functools import cache
from pathlib import Path

HERE = Path(__file__).resolve().parent
PREFIX = HERE.parents[1] / ".environment-peers"
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "RAYON_NUM_THREADS": "1"}


@cache
def rscript():
    """The path of the peers' Rscript. The first call in a checkout builds their environment."""
    program = PREFIX / "bin" / "Rscript"
    if not program.exists():
        manager = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
        if manager is None:
            raise RuntimeError("The R peers need micromamba, mamba or conda on the PATH.")
        create = [manager, "env", "create", "--yes", "--quiet", "--prefix", PREFIX]
        subprocess.run([*create, "--file", HERE / "environment.yml"], check=True)
    return program


def run_r(script, *arguments):
    """Runs an R file on one thread and returns what it prints."""
    # The peers' programs go last, so that brms compiles with the compiler of our CmdStan.
    path = os.pathsep.join([os.environ["PATH"], str(rscript().parent)])
    done = subprocess.run(
        [rscript(), "--vanilla", script, *map(str, arguments)],
        env=os.environ | ONE_THREAD | {"PATH": path},
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode:
        raise RuntimeError(f"{script} failed:\n{done.stderr[-3000:]}")
    return done.stdout
