"""Decides which columns are features, which is the label and which the speaker."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from phonotope.data.tables.column_names import (
    EVIDENCE_COLUMNS,
    INTERVAL_NAMES,
    SPEAKER_SOURCE,
    TIME_NAME,
    are_formant_names,
    is_identifier_name,
    is_measurement_name,
    is_recording_name,
    is_session_name,
    is_speaker_name,
    label_rank,
    plain_name,
)
from phonotope.data.tables.table import ROLES, Field, Role, Table, numbered_names
from phonotope.errors import InputError

_MIN_COUNTED_ROWS = 10
_PARTS = {"train", "training", "dev", "valid", "validation", "test", "testing", "excluded"}
_ANSWER_FEATURE = re.compile(r"value\d+|distance|confidence")
_LEADING_COLUMNS = ("recording", "speaker", "start", "end", "label")
_PROTOTYPE_COLUMNS = ("unit", "layer", "row", "column", "label")
_RECORDING_SUFFIX = re.compile(r"\.(wav|flac|mp3|ogg|m4a|sph|aiff?|textgrid|eaf)$", re.IGNORECASE)
_MIN_ROWS_IN_GROUP = 5
_F1_HERTZ = 150, 1500


def assign_roles(table: Table, options: Mapping[str, Any], label: str | None) -> dict[str, Role]:
    """Each column's role: the user's choice, or else a guess. Features come in order of use."""
    chosen = _given_roles(table, options, label)
    settled = _roles_in_own_table(table) | chosen
    roles = {field.name: settled.get(field.name) or _guess(field) for field in table.fields}
    for role in ("label", "speaker"):
        named = [name for name in chosen if chosen[name] == role]
        if len(named) > 1:
            raise InputError(f"Only one column can be the {role}, not {listed(named)}.")
        candidates = [name for name in roles if roles[name] == role]
        best = named or sorted(candidates, key=lambda name: label_rank(name) or 0)[:1]
        roles |= {name: "ignored" for name in candidates if name not in best}
    free = [field for field in table.fields if field.name not in settled and field.role is None]
    has_formants = _has_formants(table)
    if has_formants and "label" in roles.values() and "speaker" not in roles.values():
        roles |= dict.fromkeys(_name_column(table, free, roles), "speaker")
    if "label" not in roles.values():
        unused = [field for field in free if roles[field.name] == "ignored"]
        roles |= dict.fromkeys(_class_column(table, unused), "label")
    guessed = [field for field in free if roles[field.name] == "feature"]
    truth = next((field for field in table.fields if roles[field.name] == "label"), None)
    times = [field.name for field in time_fields(table) if field in guessed]
    leaking = [*_row_counter(table, guessed), *(_votes(guessed, truth) if truth else ())]
    if truth is not None and options.get("columns") is None:
        features = [field for field in table.fields if roles[field.name] == "feature"]
        unchosen = [field for field in features if field.name not in chosen and field.role is None]
        leaking += _label_codes(unchosen, truth)
    unmeasured = [field.name for field in guessed if not is_measurement_name(field.name)]
    for names in (times, leaking, unmeasured if has_formants else []):
        if any(role == "feature" and name not in names for name, role in roles.items()):
            roles |= dict.fromkeys(names, "ignored")
    if options.get("columns") is None:
        return roles
    wanted: dict[str, Role] = dict.fromkeys(
        _model_columns(table, roles, options["columns"]), "feature"
    )
    others = ((name, role) for name, role in roles.items() if name not in wanted)
    return wanted | {name: "ignored" if role == "feature" else role for name, role in others}


def interval_fields(table: Table) -> list[Field]:
    """The columns with each row's start and end time, in that order; empty if it lacks either."""
    timed = {plain_name(field.name): field for field in table.fields if field.numbers is not None}
    for start_pattern, end_pattern in INTERVAL_NAMES:
        start = next(filter(start_pattern.fullmatch, timed), None)
        end = next(filter(end_pattern.fullmatch, timed), None)
        if start and end:
            return [timed[start], timed[end]]
    return []


def time_fields(table: Table) -> list[Field]:
    """The `interval_fields`, or else the one column that says when each row was spoken.

    A `time` may also be a measurement, such as a reaction time. It counts only in a table of
    recordings or formants, or if it mostly rises from row to row.
    """
    interval = interval_fields(table)
    if interval:
        return interval
    for field in table.fields:
        if field.numbers is not None and TIME_NAME.fullmatch(plain_name(field.name)):
            rises = table.count >= _MIN_COUNTED_ROWS and (np.diff(field.numbers) > 0).mean() > 0.9
            is_speech = recording_field(table) is not None or _has_formants(table)
            if is_speech or (rises and len(field.name) > 1):
                return [field]
    return []


def recording_field(table: Table) -> Field | None:
    """The column that names each row's recording."""
    if _is_answer_table(table):
        if table.fields[1].name != "row":
            return table.fields[0]
        return table.field("recording")
    for field in table.fields:
        if is_recording_name(field.name) and (field.numbers is None or _is_integral(field)):
            return field
    for field in table.fields:
        if field.numbers is None and _names_files(field):
            return field
    for field in table.fields:
        if is_session_name(field.name) and (field.numbers is None or _is_integral(field)):
            groups = len(field.texts().names)
            if _MIN_ROWS_IN_GROUP <= groups <= table.count / _MIN_ROWS_IN_GROUP:
                return field
    return None


def _names_files(field: Field) -> bool:
    names = field.texts().names
    return bool(names) and all(map(_RECORDING_SUFFIX.search, names))


def part_field(table: Table) -> Field | None:
    """The column that puts rows in the training or the test part."""
    for field in table.fields:
        if plain_name(field.name) in ("part", "split", "set", "subset", "partition"):
            values = {value.lower() for value in field.texts().names}
            if values and values <= _PARTS:
                return field
    return None


def model_labels_column(table: Table) -> str | None:
    """In a table of a model's answers or prototypes, the column of the labels that it gave."""
    is_own = _is_answer_table(table) or _is_prototype_table(table)
    if is_own and table.field("label"):
        return "label"
    return None


def _roles_in_own_table(table: Table) -> dict[str, Role]:
    """The roles that need no guess, because Phonotope wrote the table.

    A model's own labels and units are no evidence of anything, and are used only if asked for.
    """
    names = [field.name for field in table.fields]
    roles: dict[str, Role] = {name: "ignored" for name in EVIDENCE_COLUMNS if name in names}
    if _is_answer_table(table):
        roles |= {name: "ignored" for name in names if not _ANSWER_FEATURE.fullmatch(name)}
        return roles | {"truth": "label", "speaker": "speaker"}
    if _is_prototype_table(table):
        return dict.fromkeys(_PROTOTYPE_COLUMNS, "ignored")
    if SPEAKER_SOURCE in names:
        boundary = names.index(SPEAKER_SOURCE)
    else:
        boundary = len(names)
    features = set(names[boundary:]) - set(EVIDENCE_COLUMNS)
    # The features follow `speaker_source`, unless the user has moved the columns.
    if table.matrix is None and features and features.isdisjoint(_LEADING_COLUMNS):
        roles |= dict.fromkeys(names[:boundary], "ignored")
        for field in table.fields[boundary + 1 :]:
            if field.numbers is not None and field.name not in EVIDENCE_COLUMNS:
                roles[field.name] = "feature"
        for role in ("label", "speaker"):
            if role in names[:boundary]:
                roles[role] = role
    return roles


def _is_answer_table(table: Table) -> bool:
    names = [field.name for field in table.fields]
    has_answers = not {"unit", "label", "value1", "answer"}.isdisjoint(names)
    has_own_columns = not {"distance", "confidence", "truth", "value1"}.isdisjoint(names)
    starts_so = names[:2] in (["source", "time"], ["source", "row"], ["source", "answer"])
    return starts_so and has_answers and has_own_columns


def _is_prototype_table(table: Table) -> bool:
    first = table.fields[0]
    if first.name != "unit" or first.numbers is None:
        return False
    return np.array_equal(first.numbers, np.arange(table.count))


def _has_formants(table: Table) -> bool:
    """Other tables number their features f1, f2 and so on, but not in capitals or in hertz."""
    numeric = [field for field in table.fields if field.numbers is not None]
    if not are_formant_names([field.name for field in numeric]):
        return False
    for field in numeric:
        if "f1" in field.name.lower() and field.numbers is not None:
            in_hertz = (field.numbers > _F1_HERTZ[0]) & (field.numbers < _F1_HERTZ[1])
            if "F1" in field.name or 2 * in_hertz.sum() > (~np.isnan(field.numbers)).sum():
                return True
    return False


def _name_column(table: Table, free: Sequence[Field], roles: Mapping[str, Role]) -> list[str]:
    """FAVE has the speaker in a column `name`. A name that few rows share is a token's."""
    for field in free:
        if field.name.lower() == "name" and roles[field.name] == "ignored":
            if 2 * len(field.texts().names) <= table.count:
                return [field.name]
            return []
    return []


def _given_roles(table: Table, options: Mapping[str, Any], label: str | None) -> dict[str, Role]:
    names = dict.fromkeys(field.name for field in table.fields)
    stated_roles = options.get("roles") or {}
    if not isinstance(stated_roles, Mapping) or any(
        role not in ROLES for role in stated_roles.values()
    ):
        raise InputError(f"roles must give each column one of: {', '.join(ROLES)}.")
    if options.get("columns") is not None:
        # These roles were chosen for the table that a model was trained on.
        stated_roles = {name: role for name, role in stated_roles.items() if name in names}
    if label is None and options.get("usual_label") in names:
        label = options["usual_label"]
    if label is not None:
        stated_roles = {
            name: "ignored" if role == "label" else role for name, role in stated_roles.items()
        }
        stated_roles[label] = "label"
    unknown = [name for name in stated_roles if name not in names]
    if unknown:
        raise _no_column(table, unknown)
    return dict(stated_roles)


def _guess(field: Field) -> Role:
    if field.role is not None:
        return field.role
    if is_speaker_name(field.name):
        return "speaker"
    if label_rank(field.name) is not None and (field.numbers is None or _is_integral(field)):
        return "label"
    if field.numbers is None or (is_identifier_name(field.name) and _is_integral(field)):
        return "ignored"
    if field.fault or not np.isnan(field.numbers).all():
        return "feature"
    return "ignored"


def _is_integral(field: Field) -> bool:
    assert field.numbers is not None
    return np.array_equal(field.numbers, np.round(field.numbers), equal_nan=True)


def _class_column(table: Table, unused: Sequence[Field]) -> list[str]:
    """The last column of text whose values repeat, if there is one."""
    part = part_field(table)
    for field in reversed(unused):
        plausible = field.numbers is None and field is not part
        if plausible and 2 <= len(field.texts().names) <= max(2, table.count // 2):
            return [field.name]
    return []


def _row_counter(table: Table, features: Sequence[Field]) -> list[str]:
    """The first column, if it only numbers the rows."""
    first = table.fields[0]
    if first not in features or first.numbers is None or table.count < _MIN_COUNTED_ROWS:
        return []
    counts = first.numbers[0] in (0, 1) and (np.diff(first.numbers) == 1).all()
    if counts and plain_name(first.name) not in ("x", "x1", "t"):
        return [first.name]
    return []


def _votes(features: Sequence[Field], label: Field) -> list[str]:
    """Columns named after the classes that give the label away: listeners' votes, one-hot codes."""
    truth = label.texts()
    classes = set(truth.names)
    votes = {f.name: f.numbers for f in features if f.name in classes and f.numbers is not None}
    if len(votes) < max(2, len(classes)):
        return []
    counts = np.column_stack(list(votes.values()))
    agreement = (counts.argmax(axis=1) == truth.coded_as(votes)).mean()
    if agreement > 0.75 and not (counts < 0).any():
        return list(votes)
    return []


def _label_codes(features: Sequence[Field], label: Field) -> list[str]:
    """Columns that only repeat the label, with one number for each class."""
    truth = label.texts()
    labelled = np.flatnonzero(truth.codes >= 0)
    _, firsts, classes = np.unique(truth.codes[labelled], return_index=True, return_inverse=True)
    if len(firsts) < 2 or len(labelled) < _MIN_ROWS_IN_GROUP * len(firsts):
        return []
    names = []
    for field in features:
        if field.numbers is None:
            continue
        codes = field.numbers[labelled[firsts]]
        # A few rows rule out nearly every column, so a large table is not read through.
        for rows in (slice(-_MIN_COUNTED_ROWS, None), slice(None)):
            if not np.array_equal(field.numbers[labelled[rows]], codes[classes[rows]]):
                break
        else:
            if len(np.unique(codes)) == len(codes) and _is_integral(field):
                names.append(field.name)
    return names


def _model_columns(table: Table, roles: Mapping[str, Role], columns: Sequence[str]) -> list[str]:
    """The table's columns that hold a model's features, in the model's order."""
    by_position = not table.named or tuple(columns) == numbered_names(len(columns))
    missing = [name for name in columns if name not in roles]
    features = [name for name, role in roles.items() if role == "feature"]
    if not missing and (table.named or set(features) <= set(columns)):
        return list(columns)
    if not by_position:
        raise _no_column(table, missing)
    if len(features) != len(columns):
        raise InputError(
            f"{table.name} has {len(features)} feature columns, but the model takes {len(columns)}."
        )
    return features


def _no_column(table: Table, names: Sequence[str]) -> InputError:
    offer = listed([field.name for field in table.fields])
    return InputError(f"{table.name} has no column {listed(names)}. Its columns: {offer}.")


def listed(names: Sequence[str], limit: int = 20) -> str:
    """The first names, quoted, for a message."""
    return ", ".join(map(repr, names[:limit])) + (", …" if len(names) > limit else "")
