"""Small studies, and running the commands as a user would."""

import subprocess
from copy import deepcopy
from pathlib import Path

import pandas as pd
import yaml

ROOT = Path(__file__).parents[1]
STUDIES = ROOT / "tests" / "studies"

MIXED = {
    "model": "mixed",
    "replications": 6,
    "stages": ["recovery"],
    "design": {
        "subjects": 8,
        "items": 6,
        "factors": {"load": {"levels": ["low", "high"], "between": "item"}},
    },
    "truth": {
        "population": {"Intercept": 10, "load": 1},
        "subject": {"sd": {"Intercept": 1, "load": 0.5}},
        "item": {"sd": {"Intercept": 1}},
        "residual": {"sd": 2},
    },
}
EZDM = {
    "model": "ezdm",
    "replications": 2,
    "stages": ["recovery"],
    "design": {"subjects": 10, "trials": 60},
    "truth": {
        "population": {"drift": 1.5, "bound": 1.0, "ndt": 0.3},
        "subject": {"sd": {"drift": 0.3, "bound": 0.2, "ndt": 0.2}},
    },
}


def write_study(path, base=MIXED, **changes):
    """Writes `base` with changes, where `design__subjects=9` sets `subjects` under `design`."""
    study = deepcopy(base)
    for place, value in changes.items():
        *above, key = place.split("__")
        section = study
        for name in above:
            section = section.setdefault(name, {})
        section[key] = value
    path.write_text(yaml.safe_dump(study, sort_keys=False, allow_unicode=True), encoding="utf-8")
    return path


def command(*arguments, cwd, status=0, **options):
    """Runs a command, checks its status and that it shows no traceback, and returns its output."""
    done = subprocess.run(
        list(map(str, arguments)), cwd=cwd, capture_output=True, text=True, timeout=900, **options
    )
    output = done.stdout + done.stderr
    assert done.returncode == status, output
    assert "Traceback" not in output, output
    return output


def snakemake(directory, *arguments, **options):
    snakefile = ["--snakefile", ROOT / "Snakefile", "--cores", "2"]
    return command("snakemake", *snakefile, *arguments, cwd=directory, **options)


def estimates(folder):
    """The estimates, with labels as plain text so that two runs can be compared."""
    table = pd.read_parquet(folder / "tables" / "estimates.parquet")
    return table.astype(dict.fromkeys(table.select_dtypes("category"), str))


def cell_files(folder):
    """Each stored block with its inode, which changes if the block is written again."""
    return {path: path.stat().st_ino for path in folder.glob("cells/*/*.npz")}
