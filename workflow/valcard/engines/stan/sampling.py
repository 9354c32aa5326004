"""One run of CmdStan's sampler.

The executable is called directly: importing cmdstanpy would cost as much as a whole fit.
"""

import json
import signal
import subprocess
import tempfile
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from valcard.errors import MachineError
from valcard.rows import Floats

_CRASHES = (-signal.SIGSEGV, -signal.SIGABRT, -signal.SIGFPE)
_MACHINE_FAULTS = ("bad_alloc", "iostream error", "No space left", "error while loading")


class SamplerError(RuntimeError):
    """The program could not be sampled with these data."""


@dataclass(frozen=True)
class Effort:
    """How hard one attempt tries."""

    chains: int
    warmup: int
    draws: int
    acceptance: float
    step_size: float | None = None
    """A good guess, for a posterior near standard normal. Warm-up then only refines it."""


def sample(
    executable: Path, data: Mapping[str, Any], wanted: Collection[str], effort: Effort, seed: int
) -> dict[str, Floats]:
    """The draws of the `wanted` variables that the program has, as chains x draws x its shape."""
    with tempfile.TemporaryDirectory(prefix="valcard-fit-") as folder:
        text = json.dumps({name: _plain(value) for name, value in data.items()})
        Path(folder, "data.json").write_text(text, encoding="utf-8")
        # Progress goes to a pipe, so a sampler whose parent was killed dies at its next line.
        done = subprocess.run(
            [executable, *_arguments(effort, seed)],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
        if done.returncode:
            raise _failure(done)
        files = [Path(folder, f"draws_{chain + 1}.csv") for chain in range(effort.chains)]
        return _read_draws(files, wanted, effort.draws)


def _plain(value: Any) -> Any:
    """Whole numbers become integers, which Stan accepts for both `int` and `real`."""
    array = np.asarray(value)
    whole = np.all((array == np.round(array * 1.0)) & (np.abs(array * 1.0) < 2**31))
    return (array.astype(int) if whole else array).tolist()


def _arguments(effort: Effort, seed: int) -> list[str]:
    adapt, metric = f"delta={effort.acceptance}", "metric=diag_e"
    if effort.step_size:
        # Dual averaging shrinks towards ten times the first step size, as strongly as gamma says.
        adapt += " gamma=0.3"
        metric = f"metric=unit_e stepsize={effort.step_size / 10}"
    return (
        f"sample num_chains={effort.chains} num_warmup={effort.warmup} num_samples={effort.draws} "
        f"adapt {adapt} algorithm=hmc {metric} data file=data.json random seed={seed} "
        "output file=draws.csv refresh=50"
    ).split()


def _failure(done: subprocess.CompletedProcess[str]) -> Exception:
    lines = dict.fromkeys(line.strip() for line in done.stderr.splitlines() if line.strip())
    said = " ".join(list(lines)[-7:]) or f"exit code {done.returncode}"
    if done.returncode < 0 and done.returncode not in _CRASHES:
        return MachineError(
            f"the Stan sampler was stopped ({signal.strsignal(-done.returncode)}). "
            "Check the memory and time limits, then run again."
        )
    if any(fault in done.stderr for fault in _MACHINE_FAULTS):
        return MachineError(
            f"the Stan sampler could not run: {said:.300} Check the memory and the free space in "
            f"{tempfile.gettempdir()}, then run again."
        )
    return SamplerError(f"Stan stopped: {said:.600}")


def _read_draws(files: list[Path], wanted: Collection[str], count: int) -> dict[str, Floats]:
    table = np.empty(0)
    for chain, path in enumerate(files):
        with path.open(encoding="utf-8") as file:
            lines = (line for line in file if line[0] != "#")
            header = [column.split(".") for column in next(lines, "").strip().split(",")]
            kept = [at for at, column in enumerate(header) if column[0] in wanted]
            if not chain:
                table = np.empty((len(files), count, len(kept)))
            try:
                table[chain] = np.loadtxt(islice(lines, count), delimiter=",", usecols=kept)
                complete = "Elapsed Time" in file.read()
            except ValueError:
                complete = False
        if not complete:
            raise MachineError(
                f"the Stan sampler's output was cut short. Free some space in "
                f"{tempfile.gettempdir()}, then run again."
            )
    # A variable's columns are adjacent with the first index fastest, so the last names its shape.
    ends = {header[at][0]: (end, header[at][1:]) for end, at in enumerate(kept, 1)}
    draws, start = {}, 0
    for name, (end, shape) in ends.items():
        block = table[:, :, start:end].reshape(len(files), count, *map(int, reversed(shape)))
        draws[name] = block.transpose(0, 1, *range(block.ndim - 1, 1, -1))
        start = end
    return draws
