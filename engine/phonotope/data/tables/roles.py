"""Decides which columns are features, which is the label and which the speaker."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from phonotope.data.tables.table import ROLES, Field, Role, Table, numbered_names
from phonotope.errors import InputError

_NUMBERED = r"( ?(id|no|nr|num|number|code|name|index))?"
_SPEAKER = re.compile(r"(speaker|spkr?|talker|subj(ect)?|participant|informant)" + _NUMBERED)
_FILE = re.compile(r"((audio|wav|sound|file|path|recording|clip) ?){1,3}(name)?")
_IDENTIFIER = re.compile(
    r"(file|recording|utterance|utt|rep|repetition|take|trial|token|item|row|frame|session|block"
    rf"|sex|gender|type|group|dialect|fold|correct|date){_NUMBERED}"
    r"|(.* )?id|index|idx|no|nr|rownames|unnamed( \d+)*|"
)
_LABELS = "label class target vowel phone phoneme language digit species category word"
_LABEL = re.compile(f"({_LABELS.replace(' ', '|')})s?{_NUMBERED}")
_TIME = r"((t|time|seg|segment|phone|vowel|token) ?)?({})( ?time)?( (m?s|m?secs?|seconds))?"
_INTERVALS = [
    (re.compile(_TIME.format(start)), re.compile(_TIME.format(end)))
    for start, end in [
        ("start|begin|beg", "end|stop"),
        ("onset", "offset"),
        ("[xt] ?min", "[xt] ?max"),
    ]
]
_MIN_COUNTED_ROWS = 10


def assign_roles(table: Table, options: Mapping[str, Any], label: str | None) -> dict[str, Role]:
    """Each column's role: the user's choice, or else a guess. Features come in order of use."""
    fields = {field.name: field for field in table.fields}
    given = _given_roles(table, options, label)
    roles = {name: given.get(name) or _guess(table, field) for name, field in fields.items()}
    for role in ("label", "speaker"):
        named = [name for name in given if given[name] == role]
        if len(named) > 1:
            raise InputError(f"Only one column can be the {role}, not {listed(named)}.")
        candidates = named or sorted(
            (name for name in roles if roles[name] == role), key=_label_rank
        )
        roles |= {
            name: "ignored" for name in roles if roles[name] == role and name != candidates[0]
        }
    free = [field for name, field in fields.items() if name not in given]
    if "label" not in roles.values():
        unused = [field for field in free if roles[field.name] == "ignored"]
        roles |= dict.fromkeys(_class_column(table, unused), "label")
    guessed = [field for field in free if roles[field.name] == "feature" and field.role is None]
    times = [field.name for field in interval_fields(table) if field in guessed]
    if len(times) < list(roles.values()).count("feature"):
        roles |= dict.fromkeys(times, "ignored")
    truth = next((fields[name] for name in roles if roles[name] == "label"), None)
    leaking_columns = [*_row_counter(table, guessed), *(_votes(guessed, truth) if truth else ())]
    if len(leaking_columns) < list(roles.values()).count("feature"):
        roles |= dict.fromkeys(leaking_columns, "ignored")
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
    for patterns in _INTERVALS:
        found = [next(filter(pattern.fullmatch, timed), None) for pattern in patterns]
        if found[0] and found[1]:
            return [timed[found[0]], timed[found[1]]]
    return []


def is_speaker_name(name: str) -> bool:
    """Whether a column of this name holds the speaker."""
    return _SPEAKER.fullmatch(plain_name(name)) is not None


def is_file_name(name: str) -> bool:
    """Whether a column of this name holds the path of a recording."""
    return _FILE.fullmatch(plain_name(name)) is not None


def _given_roles(table: Table, options: Mapping[str, Any], label: str | None) -> dict[str, Role]:
    names = dict.fromkeys(field.name for field in table.fields)
    given = options.get("roles") or {}
    if not isinstance(given, Mapping) or any(role not in ROLES for role in given.values()):
        raise InputError(f"roles must give each column one of: {', '.join(ROLES)}.")
    if options.get("columns") is not None:
        # These roles were chosen for the table that a model was trained on.
        given = {name: role for name, role in given.items() if name in names}
    if label is None and options.get("usual_label") in names:
        label = options["usual_label"]
    if label is not None:
        given = {name: "ignored" if role == "label" else role for name, role in given.items()}
        given[label] = "label"
    if unknown := [name for name in given if name not in names]:
        raise _no_column(table, unknown)
    return dict(given)


def _guess(table: Table, field: Field) -> Role:
    if field.role is not None:
        return field.role
    name = plain_name(field.name)
    if is_speaker_name(field.name):
        return "speaker"
    numbers = field.numbers
    if _LABEL.fullmatch(name) and (numbers is None or _is_integral(field)):
        return "label"
    if numbers is None or (_IDENTIFIER.fullmatch(name) and _is_integral(field)):
        return "ignored"
    return "feature" if field.fault or not np.isnan(numbers).all() else "ignored"


@lru_cache(maxsize=1 << 14)  # Each name of a wide table is asked for several times.
def plain_name(name: str) -> str:
    """SpeakerID, speaker_id and Speaker.Id all give "speaker id"."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def _is_integral(field: Field) -> bool:
    assert field.numbers is not None
    return np.array_equal(field.numbers, np.round(field.numbers), equal_nan=True)


def _label_rank(name: str) -> int:
    match = _LABEL.fullmatch(plain_name(name))
    return _LABELS.split().index(match[1]) if match else -1


def _class_column(table: Table, unused: Sequence[Field]) -> list[str]:
    """The last column of text whose values repeat, if there is one."""
    for field in reversed(unused):
        plausible = field.numbers is None and field.role is None
        if plausible and 2 <= len(field.texts().names) <= max(2, table.count // 2):
            return [field.name]
    return []


def _row_counter(table: Table, features: Sequence[Field]) -> list[str]:
    """The first column, if it only numbers the rows."""
    first = table.fields[0]
    if first not in features or first.numbers is None or table.count < _MIN_COUNTED_ROWS:
        return []
    counts = first.numbers[0] in (0, 1) and (np.diff(first.numbers) == 1).all()
    return [first.name] if counts and plain_name(first.name) not in ("x", "x1", "t") else []


def _votes(features: Sequence[Field], label: Field) -> list[str]:
    """Columns named after the classes that give the label away: listeners' votes, one-hot codes."""
    truth = label.texts()
    classes = set(truth.names)
    votes = {f.name: f.numbers for f in features if f.name in classes and f.numbers is not None}
    if len(votes) < max(2, len(classes)):
        return []
    counts = np.column_stack(list(votes.values()))
    agreement = (counts.argmax(axis=1) == truth.coded_as(votes)).mean()
    return list(votes) if agreement > 0.75 and not (counts < 0).any() else []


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
