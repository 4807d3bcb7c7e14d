"""Turns a table into a Dataset, or shows how it would."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from phonotope.arrays import Floats
from phonotope.data.dataset import Column, Dataset
from phonotope.data.tables.roles import assign_roles, listed
from phonotope.data.tables.table import Field, Role, Table, TablePreview, cell_text
from phonotope.errors import InputError
from phonotope.system.memory import require_memory

PREVIEW_ROWS = 50
_LARGEST = 1e15
_ROWS_AT_ONCE = 8192


def table_dataset(table: Table, options: Mapping[str, Any], label: str | None) -> Dataset:
    """Options, beside `TableOptions`:

    roles        {column: role}, in place of the guesses
    columns      exactly these features, in this order; by place if either side has no names
    usual_label  the label's column, if the table has it
    every_row    keep rows that have no feature value, so that answers line up with the file
    """
    roles = assign_roles(table, options, label)
    fields = {field.name: field for field in table.fields}
    features = [fields[name] for name, role in roles.items() if role == "feature"]
    X = _matrix(table, features)
    holder = {role: fields[name] for name, role in roles.items()}
    texts: dict[str, Column] = {
        role: holder[role].texts() for role in ("label", "speaker") if role in holder
    }
    if (names := _row_names(table, roles)) is not None:
        texts["names"] = names
    notes = _notes(table, roles) if options.get("columns") is None else [*table.notes]
    if np.isnan(X.min()) and not options.get("every_row"):
        empty = np.asarray(np.isnan(X).all(axis=1))
        if empty.all():
            raise InputError(f"The feature columns of {table.name} are empty.")
        if empty.any():
            notes.append(f"Rows with no feature value were left out: {int(empty.sum()):,}.")
            X, texts = X[~empty], {role: each.take(~empty) for role, each in texts.items()}
    digest = hashlib.sha256(repr(X.shape).encode())
    digest.update(X.data)
    whole = table.matrix is not None and X.shape[1] == table.matrix.shape[1]
    return Dataset(
        X=X,
        feature_names=tuple(options.get("columns") or (field.name for field in features)),
        fingerprint=digest.hexdigest(),
        label=texts.get("label"),
        label_name=holder["label"].name if "label" in holder else None,
        speaker=texts.get("speaker"),
        names=texts.get("names"),
        scaling=table.scaling,
        notes=tuple(notes),
        image_shape=table.image_shape if whole else None,
        gaussians=table.gaussians if whole else None,
    )


def preview(table: Table, options: Mapping[str, Any]) -> TablePreview:
    roles = assign_roles(table, options, None)
    rows = table.head or tuple(zip(*map(_first_cells, table.fields), strict=True))
    faults = [field.fault for field in table.fields if roles[field.name] == "feature"]
    return TablePreview(
        names=tuple(field.name for field in table.fields),
        roles=tuple(roles[field.name] for field in table.fields),
        numeric=tuple(field.numbers is not None for field in table.fields),
        rows=rows[:PREVIEW_ROWS],
        count=table.count,
        notes=(*table.notes, *filter(None, faults)),
    )


def stacked(tables: Sequence[Table]) -> Table:
    """The rows of several tables with the same columns, in any order of columns."""
    first = tables[0]
    if len(tables) == 1:
        return first
    parts = [{field.name: field for field in table.fields} for table in tables]
    for table, fields in zip(tables, parts, strict=True):
        if odd := sorted(fields.keys() ^ parts[0].keys()):
            raise InputError(f"{first.name} and {table.name} differ in the columns {listed(odd)}.")
    return replace(
        first,
        fields=tuple(_joined([fields[name] for fields in parts]) for name in parts[0]),
        count=sum(table.count for table in tables),
        matrix=None,
        notes=tuple(dict.fromkeys(note for table in tables for note in table.notes)),
    )


def _joined(parts: Sequence[Field]) -> Field:
    def texts() -> Column:
        columns = [part.texts() for part in parts]
        names = tuple(sorted({name for column in columns for name in column.names}))
        return Column(np.concatenate([column.coded_as(names) for column in columns]), names)

    numbers = [part.numbers for part in parts if part.numbers is not None]
    return replace(
        parts[0],
        texts=texts,
        numbers=np.concatenate(numbers) if len(numbers) == len(parts) else None,
        fault=next((part.fault for part in parts if part.fault), ""),
    )


def _matrix(table: Table, features: Sequence[Field]) -> Floats:
    if not table.count:
        raise InputError(f"{table.name} has no rows.")
    if not features:
        raise InputError(f"{table.name} has no column of numbers to use as a feature.")
    columns = []
    for field in features:
        if field.numbers is None or field.fault:
            text = f"The column {field.name!r} of {table.name} holds text, so it is no feature."
            raise InputError(field.fault or text)
        columns.append(field.numbers)
    if table.matrix is not None and tuple(features) == table.fields[: table.matrix.shape[1]]:
        X = np.ascontiguousarray(table.matrix)
    else:
        require_memory(4 * table.count * len(columns), f"Reading {table.name}")
        X = np.empty((table.count, len(columns)), dtype=np.float32)
        for start in range(0, table.count, _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            X[rows] = np.array([column[rows] for column in columns]).T
    if np.fmax.reduce(X, axis=None) > _LARGEST or np.fmin.reduce(X, axis=None) < -_LARGEST:
        row, place = divmod(int((np.abs(X) > _LARGEST).argmax()), X.shape[1])
        raise InputError(
            f"In {table.name}, row {row + 1} of the column {features[place].name!r} is infinite "
            f"or beyond {_LARGEST:g}."
        )
    return X


def _row_names(table: Table, roles: Mapping[str, Role]) -> Column | None:
    for field in table.fields:
        if field.name.lower() in ("name", "word") and roles[field.name] != "feature":
            return field.texts()
    return None


def _notes(table: Table, roles: Mapping[str, Role]) -> list[str]:
    ignored = [name for name, role in roles.items() if role == "ignored"]
    return [*table.notes, *([f"Columns not used: {listed(ignored)}."] if ignored else [])]


def _first_cells(field: Field) -> list[str]:
    if field.numbers is not None:
        return [cell_text(number) for number in field.numbers[:PREVIEW_ROWS]]
    column = field.texts()
    return [column.names[code] if code >= 0 else "" for code in column.codes[:PREVIEW_ROWS]]
