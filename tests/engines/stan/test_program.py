import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cmdstanpy
import pytest

from valcard.engines.stan.program import Program
from valcard.errors import InputError, MachineError


@pytest.fixture
def source(tmp_path, monkeypatch):
    folder = tmp_path / "my models, 2"
    folder.mkdir()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "a cache"))
    (folder / "part.stan").write_text("x ~ normal(0, 1);\n")
    (folder / "a b.stan").write_text("parameters { real x; }\nmodel {\n#include part.stan\n}\n")
    return folder / "a b.stan"


@pytest.fixture
def builds(monkeypatch):
    """Stands in for the C++ compiler, and lists the programs that it was given."""
    seen = []

    def compile_stan_file(path, **_):
        seen.append(path.read_text())
        time.sleep(0.2)
        return path

    monkeypatch.setattr(cmdstanpy, "compile_stan_file", compile_stan_file)
    return seen


def test_the_key_follows_contents_and_flags_but_not_times(source):
    first = Program(source).executable
    os.utime(source, (0, 0))
    assert Program(source).executable == first
    assert Program(source, optimise=True).executable != first
    source.with_name("part.stan").write_text("x ~ normal(0, 2);\n")
    assert Program(source).executable != first
    assert [file.name for file in Program(source).files] == ["a b.stan", "part.stan"]


def test_jobs_that_start_together_compile_once_into_the_cache(source, builds, tmp_path):
    assert not Program(source).is_compiled()
    with ThreadPoolExecutor(4) as pool:
        (executable,) = set(pool.map(lambda _: Program(source).compile(), range(4)))
    assert len(builds) == 1
    assert "x ~ normal(0, 1);" in builds[0]
    assert executable.is_relative_to(tmp_path / "a cache")
    assert len(list(source.parent.iterdir())) == 2


def test_a_failed_build_leaves_nothing_that_counts_as_compiled(source, monkeypatch):
    def killed(*_, **__):
        raise ValueError("c++: fatal error: Killed signal terminated program cc1plus")

    monkeypatch.setattr(cmdstanpy, "compile_stan_file", killed)
    with pytest.raises(MachineError, match="Killed signal"):
        Program(source).compile()
    assert not Program(source).is_compiled()


def test_a_syntax_error_names_the_users_file_and_line(source, builds):
    source.with_name("part.stan").write_text("\nx ~ normal(0, sigma);\n")
    with pytest.raises(InputError, match=r"(?s)part.stan', line 2.*sigma"):
        Program(source).compile()
    assert not builds


@pytest.mark.parametrize(
    ("text", "message"),
    [("#include part.stan\n", "includes itself"), ('#include "no.stan"\n', "no.stan, which")],
)
def test_bad_includes_are_explained(source, text, message):
    source.with_name("part.stan").write_text(text)
    with pytest.raises(InputError, match=message):
        Program(source).compile()


@pytest.mark.parametrize("named", ["", "nowhere"])
def test_a_missing_cmdstan_says_how_to_get_one(source, monkeypatch, named):
    monkeypatch.setenv("CMDSTAN", named)
    monkeypatch.setenv("HOME", str(source.parent))
    assert not Program(Path(source)).is_compiled()
    with pytest.raises(MachineError, match="conda-forge cmdstan"):
        Program(source).compile()
