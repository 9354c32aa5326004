"""From stored cells to the raw tables, one block in memory at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from valcard.cells.block import read_fits, read_table
from valcard.cells.store import Share, Store
from valcard.errors import MachineError
from valcard.rows import ESTIMATE_COLUMNS, TRUTH_COLUMNS, Label

_TEXT = pa.dictionary(pa.int32(), pa.string())
_ROW_GROUP = 250_000


@dataclass(frozen=True)
class Source:
    """One series, with the columns that its rows start with."""

    values: dict[str, Any]
    design: int
    analysis: str
    store: Store
    replications: int

    def shares(self) -> list[Share]:
        shares = list(self.store.shares(range(1, self.replications + 1)))
        if sum(len(share.replications) for share in shares) < self.replications:
            raise MachineError(f"{self.store.folder}: cells have gone missing. Run again.")
        return shares


@dataclass(frozen=True)
class _Long:
    part: str
    labels: tuple[str, ...]
    columns: tuple[str, ...]
    only_level: str | None = None


_ESTIMATES = ("estimates", Label._fields, (*TRUTH_COLUMNS, *ESTIMATE_COLUMNS))
_FITS = {"recovery": "fits", "null_effects": "null_fits", "calibration": "calibration_fits"}
_LONG_TABLES = {
    "recovery": {
        "estimates": _Long(*_ESTIMATES),
        "tradeoffs": _Long("tradeoffs", ("term",), ("correlation",)),
    },
    "null_effects": {"null_estimates": _Long(*_ESTIMATES, only_level="population")},
    "calibration": {"calibration_ranks": _Long("ranks", ("quantity",), ("rank",))},
    "prior": {"prior_predictions": _Long("predictions", ("statistic",), ("value",))},
}


def collect_stage(stage: str, sources: list[Source], tables: Path) -> None:
    leading = pa.schema(
        [
            *(
                (name, pa.int64() if isinstance(value, int) else pa.float64())
                for name, value in sources[0].values.items()
            ),
            ("design", pa.int32()),
            ("replication", pa.int32()),
        ]
    )
    if stage in _FITS:
        pq.write_table(
            _fits(sources, leading), tables / f"{_FITS[stage]}.parquet", compression="zstd"
        )
    for name, table in _LONG_TABLES[stage].items():
        _write_long(tables / f"{name}.parquet", table, sources, leading)


def _fits(sources: list[Source], leading: pa.Schema) -> pa.Table:
    parts = []
    for source in sources:
        rows = [
            row
            for share in source.shares()
            for row in share.read(read_fits)
            if row["replication"] in share.replications
        ]
        names = dict.fromkeys(name for row in rows for name in row if name != "replication")
        columns = _leading(source, np.array([row["replication"] for row in rows]), leading)
        columns["analysis"] = pa.repeat(source.analysis, len(rows))
        columns |= {name: pa.array([row.get(name) for row in rows]) for name in names}
        parts.append(pa.table(columns))
    return pa.concat_tables(parts, promote_options="permissive")


def _leading(source: Source, replications: NDArray[Any], leading: pa.Schema) -> dict[str, pa.Array]:
    constants = source.values | {"design": source.design}
    columns = {
        name: pa.repeat(pa.scalar(value, leading.field(name).type), len(replications))
        for name, value in constants.items()
    }
    return columns | {"replication": pa.array(replications, pa.int32())}


def _write_long(path: Path, table: _Long, sources: list[Source], leading: pa.Schema) -> None:
    schema = pa.schema(
        [
            *leading,
            *((name, _TEXT) for name in ("analysis", *table.labels)),
            *((name, pa.int32() if name == "rank" else pa.float64()) for name in table.columns),
        ]
    )
    # Estimates are noise to a compressor, and trying to build dictionaries of them is slow.
    repetitive = [name for name in schema.names if name not in table.columns]
    options = {"use_dictionary": repetitive, "write_statistics": ["design"]}
    with pq.ParquetWriter(path, schema, **options) as writer:
        for source in sources:
            pending: list[pa.Table] = []
            for columns in _long_rows(table, source, leading):
                pending.append(pa.table(columns, schema))
                if sum(map(len, pending)) > _ROW_GROUP:
                    writer.write_table(pa.concat_tables(pending).unify_dictionaries())
                    pending = []
            if pending:
                writer.write_table(pa.concat_tables(pending).unify_dictionaries())


def _long_rows(table: _Long, source: Source, leading: pa.Schema) -> Iterator[dict[str, pa.Array]]:
    for share in source.shares():
        stored, wanted = share.read(read_table, table.part), share.replications
        keep = (stored.replication >= wanted.start) & (stored.replication < wanted.stop)
        if table.only_level:
            at_level = np.array([label[0] == table.only_level for label in stored.labels], bool)
            keep &= at_level[stored.label]
        if not (count := int(keep.sum())):
            continue
        columns = _leading(source, stored.replication[keep], leading)
        columns["analysis"] = _text([source.analysis], np.zeros(count, np.int32))
        used, label = np.unique(stored.label[keep], return_inverse=True)
        for at, name in enumerate(table.labels):
            columns[name] = _text([stored.labels[index][at] for index in used], label)
        for name in table.columns:
            present = name in stored.columns
            columns[name] = pa.array(stored.columns[name][keep]) if present else pa.nulls(count)
        yield columns


def _text(words: list[str], index: NDArray[Any]) -> pa.DictionaryArray:
    code_of = {word: code for code, word in enumerate(dict.fromkeys(words))}
    codes = np.array([code_of[word] for word in words], np.int32)
    return pa.DictionaryArray.from_arrays(codes[index], list(code_of))
