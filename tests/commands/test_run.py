import sys

import pytest

from tests.support import command
from valcard.commands.run import _split


@pytest.mark.parametrize(
    ("typed", "studies"),
    [
        ("a.yaml b --cores 2", ["a.yaml", "b"]),
        ("--cores 2 a.YML -n b.yaml", ["a.YML", "b.yaml"]),
        ("a.yaml --configfile c.yaml --config earlier=x.yaml", ["a.yaml"]),
    ],
)
def test_studies_are_told_from_snakemakes_options(typed, studies):
    assert _split(typed.split()) == (
        studies,
        [word for word in typed.split() if word not in studies],
    )


def test_help_loads_no_heavy_library(tmp_path):
    imports = command(sys.executable, "-X", "importtime", "-m", "valcard", "--help", cwd=tmp_path)
    assert "simulate" in imports
    assert not {"numpy", "pydantic", "snakemake"} & set(imports.split())
