"""The installed package, outside the checkout."""

import os
import shutil
import subprocess
import sys
import tarfile

import pytest

from tests.support import EZDM, ROOT, command, write_study
from valcard.paths import cache_directory


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A git repository of the files as they are now, committed or not."""
    copy = tmp_path_factory.mktemp("repository")
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).split("\0"):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    commit = "git init -q && git add . && git -c user.name=t -c user.email=t@t commit -qm copy"
    command("bash", "-c", commit, cwd=copy)
    return copy


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc")
    return {path: path.stat().st_mtime_ns for path in files}


def test_a_wheel_and_a_git_url_each_make_both_cards(repository, tmp_path):
    command(sys.executable, "-m", "build", "--outdir", tmp_path / "dist", cwd=repository)
    with tarfile.open(*tmp_path.glob("dist/*.tar.gz")) as sdist:
        assert any(name.endswith("stan/ezdm.stan") for name in sdist.getnames())
    environment = tmp_path / "an environment"
    command(sys.executable, "-m", "venv", environment, cwd=tmp_path)
    pip, valcard = [environment / "bin/python", "-m", "pip"], environment / "bin/valcard"
    command("valcard", "check", write_study(tmp_path / "ezdm.yaml", EZDM), cwd=tmp_path)
    command("valcard", "run", "ezdm.yaml", cwd=tmp_path)
    compiled = contents(cache_directory() / "stan")

    for name, source in (
        ("wheel", *tmp_path.glob("dist/*.whl")),
        ("git", f"git+file://{repository}"),
    ):
        command(*pip, "uninstall", "--yes", "valcard", cwd=tmp_path)
        command(*pip, "install", "--no-compile", source, cwd=tmp_path)
        (package,) = environment.glob("lib/python3.*/site-packages/valcard")
        installed, directory = contents(package), tmp_path / name
        directory.mkdir()
        command(valcard, "new", "example.yaml", cwd=directory)
        studies = write_study(directory / "ezdm.yaml", EZDM), write_study(directory / "mixed.yaml")
        command(valcard, "run", *studies, cwd=directory)
        assert len(list(directory.glob("results/*/card.html"))) == 2
        assert contents(package) == installed
        assert not (directory / "results/ezdm/logs/compile_model.log").exists()
    assert contents(cache_directory() / "stan").items() >= compiled.items()


def test_without_cmdstan_mixed_models_run_and_a_stan_study_says_how_to_get_it(tmp_path):
    bare = {
        name: value for name, value in os.environ.items() if name not in ("CMDSTAN", "CONDA_PREFIX")
    }
    bare |= {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(cache_directory().parent)}
    command("valcard", "run", write_study(tmp_path / "mixed.yaml"), cwd=tmp_path, env=bare)
    study = write_study(tmp_path / "ezdm.yaml", EZDM)
    assert "conda-forge" in command("valcard", "run", study, cwd=tmp_path, env=bare, status=1)
    assert not list(tmp_path.glob("results/ezdm/cells/*/*"))
