import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from valcard.cells.collect import Source, collect_stage
from valcard.cells.compute import Cell, Part
from valcard.cells.store import Store
from valcard.errors import MachineError
from valcard.rows import Label

LABELS = [Label("population", "", "a"), Label("subject", "", "a", "007")]


def cell(number):
    """Every third fit fails, and so has no estimates."""
    failed = number % 3 == 0
    rows = Part([], {}) if failed else Part(LABELS, {"estimate": np.array([number, -number])})
    fit = {"replication": number, "status": "error" if failed else "ok"}
    return Cell(fit, {"estimates": rows, "tradeoffs": Part([], {})})


def filled(folder, blocks):
    store = Store(folder / "cells")
    for first, count in blocks:
        store.add([cell(number) for number in range(first, first + count)])
    return store


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.lists(st.tuples(st.integers(1, 20), st.integers(1, 8)), max_size=6))
def test_overlapping_blocks_give_each_replication_once(tmp_path_factory, blocks):
    folder = tmp_path_factory.mktemp("store")
    gaps = filled(folder, blocks).missing(range(1, 18))
    stored = {number for first, count in blocks for number in range(first, first + count)}
    assert [number for gap in gaps for number in gap] == sorted(set(range(1, 18)) - stored)

    store = filled(folder, [(gap.start, len(gap)) for gap in gaps])
    collect_stage("recovery", [Source({"subjects": 5}, 0, "x", store, 17)], folder)
    assert list(pd.read_parquet(folder / "fits.parquet")["replication"]) == list(range(1, 18))
    rows = pd.read_parquet(folder / "estimates.parquet")
    assert list(zip(rows["replication"], rows["unit"], rows["estimate"], strict=True)) == [
        (number, unit, sign * number)
        for number in range(1, 18)
        for unit, sign in (("", 1), ("007", -1))
        if number % 3
    ]


def test_a_truncated_block_counts_as_missing(tmp_path):
    store = filled(tmp_path, [(1, 2), (3, 2)])
    path = store.folder / "3-4.npz"
    whole = path.read_bytes()
    for length in (0, 10, len(whole) // 2, len(whole) - 1):
        path.write_bytes(whole[:length])
        assert store.missing(range(1, 5)) == [range(3, 5)]


def test_a_block_damaged_inside_never_reaches_a_table(tmp_path):
    store = filled(tmp_path, [(1, 2)])
    path = store.folder / "1-2.npz"
    path.write_bytes(path.read_bytes().replace(np.float64(-2).tobytes(), np.float64(9).tobytes()))
    with pytest.raises(MachineError, match="damaged"):
        collect_stage("recovery", [Source({}, 0, "x", store, 2)], tmp_path)
    assert store.missing(range(1, 3)) == [range(1, 3)]
