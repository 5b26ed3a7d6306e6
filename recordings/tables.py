"""Rows of NumPy values to and from Arrow tables. An array becomes nested lists, which pandas reads."""

import hashlib
import json
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from ..errors import InputError
from .files import to_json
from .signals import LOCATION

_VARIES = -1


def as_cell(name: str, value: Any) -> np.ndarray:
    """A private copy of a number, a flag, text, or a regular array of them."""
    try:
        cell = np.array(value)
    except ValueError as error:
        raise InputError(f"cannot store {name!r}: its rows differ in length") from error
    if cell.dtype == object and all(isinstance(item, str) for item in cell.flat):
        cell = cell.astype(str)
    if cell.dtype.kind not in "biufU":
        raise InputError(
            f"cannot store {name!r}, a {type(value).__name__} of {cell.dtype}; "
            "give a number, text, an array of either, or a Signal"
        )
    return cell


def to_table(rows: Sequence[Mapping[str, Any]]) -> pa.Table:
    """Cells from `as_cell`, and signals' locations, as a table. A name that a row lacks is null there."""
    fields, columns = [], []
    for name in sorted({name for row in rows for name in row}):
        cells = [row.get(name) for row in rows]
        if any(isinstance(cell, dict) for cell in cells):
            column, metadata = pa.array(cells, LOCATION), None
        else:
            column, shape = _nest(cells)
            metadata = {"shape": to_json(shape)}
        fields.append(pa.field(name, column.type, metadata=metadata))
        columns.append(column)
    return pa.Table.from_arrays(columns, schema=pa.schema(fields))


def _nest(cells: list[np.ndarray | None]) -> tuple[pa.Array, list[int]]:
    present = [cell for cell in cells if cell is not None]
    # An empty list has no type of its own, and must not turn a column of text or integers into floats.
    filled = [cell.ravel() for cell in present if cell.size] or [present[0].ravel()]
    column = pa.array(np.concatenate(filled))
    shapes = np.array([cell.shape for cell in present], dtype=np.int64)
    for axis in reversed(range(shapes.shape[1])):
        lengths = np.repeat(shapes[:, axis], shapes[:, :axis].prod(axis=1))
        column = pa.ListArray.from_arrays(pa.array(np.cumsum(np.r_[0, lengths]), pa.int32()), column)
    if len(present) < len(cells):
        absent = np.array([cell is None for cell in cells])
        column = column.take(pa.array(np.cumsum(~absent) - 1, mask=absent))
    return column, [int(sizes[0]) if (sizes == sizes[0]).all() else _VARIES for sizes in shapes.T]


def _flatten(column: pa.Array) -> tuple[list[np.ndarray], np.ndarray]:
    """The lengths of the lists at each depth, and the values at the bottom."""
    lengths = []
    while pa.types.is_list(column.type):
        lengths.append(column.value_lengths().to_numpy())
        column = column.flatten()
    values = column.to_numpy(zero_copy_only=False, writable=True)
    return lengths, values.astype(str) if pa.types.is_string(column.type) else values


def from_column(table: pa.Table, name: str) -> np.ndarray | list[Any]:
    """A column as one array, (rows, ...). If rows differ in shape or some lack it, a list with None there."""
    column = table[name].combine_chunks()
    if column.type == LOCATION:
        return column.to_pylist()
    shape = json.loads(table.schema.field(name).metadata[b"shape"])
    lengths, values = _flatten(column.drop_null())
    if not column.null_count and _VARIES not in shape:
        return values.reshape(len(column), *shape)
    cells: list[Any] = []
    next_list, next_value = [0] * len(shape), 0
    for present in column.is_valid().to_pylist():
        if not present:
            cells.append(None)
            continue
        sizes: list[int] = []
        for axis, usual in enumerate(shape):
            lists = math.prod(sizes)
            sizes.append(int(lengths[axis][next_list[axis]]) if lists else max(usual, 0))
            next_list[axis] += lists
        count = math.prod(sizes)
        cells.append(values[next_value : next_value + count].reshape(sizes)[()])
        next_value += count
    return cells


def digest_table(table: pa.Table) -> str:
    """A digest of a table's values, whichever release of Arrow laid them out."""
    digest = hashlib.sha256()
    for name in sorted(table.column_names):
        column = table[name].combine_chunks()
        if column.type == LOCATION:
            digest.update(to_json([name, column.to_pylist()]).encode())
            continue
        lengths, values = _flatten(column.drop_null())
        text = values.dtype.kind == "U"
        digest.update(to_json([name, len(lengths), values if text else values.dtype.name]).encode())
        digest.update(column.is_valid().to_numpy(zero_copy_only=False))
        for level in lengths:
            digest.update(level.astype(np.int64).tobytes())
        if not text:
            digest.update(values.tobytes())
    return digest.hexdigest()
