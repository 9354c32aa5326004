"""Data flows one way, and imports follow it."""

import ast

import pytest

from valcard.paths import PACKAGE

FORBIDDEN = {
    "card": ["valcard.models", "valcard.engines", "valcard.cells", "valcard.launch", "snakemake"],
    "scoring": ["valcard.models", "valcard.engines", "valcard.card", "valcard.launch", "snakemake"],
    "engines": ["valcard.models", "valcard.scoring", "valcard.card", "valcard.launch", "snakemake"],
    "models": ["valcard.scoring", "valcard.card", "valcard.cells", "valcard.launch", "snakemake"],
    "design": ["valcard.models", "valcard.engines", "valcard.launch", "snakemake"],
    "study": ["valcard.engines", "valcard.cells", "valcard.launch", "snakemake"],
    "cells": ["valcard.engines", "valcard.scoring", "valcard.launch", "snakemake"],
    "pilot": ["valcard.card", "valcard.launch", "snakemake"],
}


def imported(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("layer", FORBIDDEN)
def test_a_layer_imports_nothing_downstream(layer):
    names = {name for path in (PACKAGE / layer).rglob("*.py") for name in imported(path)}
    assert any(name.startswith("valcard.") for name in names)
    assert [name for name in names if name.startswith(tuple(FORBIDDEN[layer]))] == []
