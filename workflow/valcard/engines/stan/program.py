"""A Stan program, compiled once per machine into the user's cache."""

import hashlib
import os
import platform
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from valcard import paths
from valcard.errors import InputError, MachineError
from valcard.files import replacing

_INCLUDE = re.compile(r"""^[ \t]*#include[ \t]+["<]?([^\n">]+?)[">]?[ \t]*(?://.*)?$""", re.M)
_FLAGS = (
    "-O3 -fno-math-errno -fno-stack-protector -fno-semantic-interposition "
    "--param=inline-unit-growth=200"
)


def cmdstan_directory() -> Path:
    if not (named := os.environ.get("CMDSTAN")):
        import cmdstanpy  # half a second, so only where the environment does not say

        try:
            named = cmdstanpy.cmdstan_path()
        except ValueError:
            named = None
    if not named or not Path(named, "makefile").is_file():
        raise MachineError(
            "CmdStan was not found. Run the command through ./run, or install CmdStan with "
            "`conda install -c conda-forge cmdstan` and activate that environment, or set CMDSTAN "
            "to the folder that holds it."
        )
    return Path(named)


def cmdstan_version() -> str:
    try:
        makefile = (cmdstan_directory() / "makefile").read_text(encoding="utf-8")
    except MachineError:
        return "not found"
    return makefile.partition("CMDSTAN_VERSION := ")[2].partition("\n")[0]


@dataclass(frozen=True)
class Program:
    """A Stan file. It may include files beside it and those that ship with valcard."""

    path: Path
    optimise: bool = False
    """Use stanc --O1, which rejects some valid programs, and do not check indices."""

    @property
    def files(self) -> list[Path]:
        """The program and all that it includes."""
        return list(dict.fromkeys(self._flattened[1]))

    @cached_property
    def executable(self) -> Path:
        cmdstan = cmdstan_directory()
        # The makefile holds the version. The path counts too: executables link to its libraries.
        parts = (self._flattened[0], self._flags, platform.machine(), str(cmdstan.resolve()))
        key = hashlib.sha256("\0".join(parts).encode() + (cmdstan / "makefile").read_bytes())
        return paths.cache_directory() / "stan" / key.hexdigest()[:24]

    def is_compiled(self) -> bool:
        try:
            return self.executable.exists()
        except MachineError:
            return False  # the compile step then says how to get CmdStan

    def compile(self) -> Path:
        """Returns the executable, building it unless this or another process already has."""
        if not self.executable.exists():
            from filelock import FileLock

            self.executable.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(self.executable.with_suffix(".lock")):
                if not self.executable.exists():
                    self._build()
        return self.executable

    def _build(self) -> None:
        import cmdstanpy

        cmdstanpy.disable_logging()
        # make cannot handle spaces, so it gets one file with the includes pasted in.
        with tempfile.TemporaryDirectory(prefix="valcard-stan-") as folder:
            self._check_syntax(Path(folder))
            source = Path(folder, "program.stan")
            source.write_text(self._flattened[0], encoding="utf-8")
            try:
                built = cmdstanpy.compile_stan_file(
                    source,
                    stanc_options={"O1": True} if self.optimise else None,
                    cpp_options={"CXXFLAGS_PROGRAM": self._flags},
                )
            except (ValueError, RuntimeError) as error:
                lines = str(error).splitlines()
                reasons = [line for line in lines if "error" in line.lower()] or lines[-5:]
                raise MachineError(
                    f"{self.path}: the C++ compiler failed. It needs about 3 GB of memory and a "
                    "temporary folder (TMPDIR) with free space and no blanks in its path.\n"
                    + "\n".join(f"{line:.300}" for line in reasons[:5])
                ) from None
            with replacing(self.executable) as partial:
                shutil.copy(built, partial)

    def _check_syntax(self, scratch: Path) -> None:
        """Run on the original files, so that a message has the user's own line numbers."""
        stanc = cmdstan_directory() / "bin" / "stanc"
        includes = f"--include-paths=.,{paths.STAN}"
        command = [str(stanc), includes, f"--o={scratch / 'syntax.hpp'}", f"./{self.path.name}"]
        done = subprocess.run(command, cwd=self.path.parent, capture_output=True, text=True)
        if done.returncode:
            raise InputError(f"{self.path} does not compile.\n{done.stderr.strip()}", ("model",))

    @property
    def _flags(self) -> str:
        # As a make option this would rebuild CmdStan's own objects, inside its installation.
        return f"{_FLAGS} -DSTAN_NO_RANGE_CHECKS" if self.optimise else _FLAGS

    @cached_property
    def _flattened(self) -> tuple[str, list[Path]]:
        files: list[Path] = []

        def expand(chain: tuple[Path, ...]) -> str:
            def paste(match: re.Match[str]) -> str:
                beside = self.path.parent / match[1]
                return expand((*chain, beside if beside.exists() else paths.STAN / match[1]))

            path = chain[-1]
            if path in chain[:-1]:
                raise InputError(f"{path} includes itself. Remove that #include.", ("model",))
            if not path.is_file():
                wanted = f"{chain[-2]} includes {path.name}, which" if chain[1:] else str(path)
                raise InputError(f"{wanted} does not exist. Check the path.", ("model",))
            files.append(path)
            return _INCLUDE.sub(paste, path.read_text(encoding="utf-8"))

        return expand((self.path,)), files
