"""Decides which columns are features, which is the label and which the speaker."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from phonotope.data.tables.table import ROLES, Field, Role, Table, place_names
from phonotope.errors import InputError

_NUMBERED = r"( ?(id|no|nr|num|number|code|name|index))?"
_SPEAKER = re.compile(r"(speaker|spkr?|talker|subj(ect)?|participant|informant)" + _NUMBERED)
_IDENTIFIER = re.compile(
    r"(file|recording|utterance|utt|rep|repetition|take|trial|token|item|row|frame|session|block"
    rf"|sex|gender|type|group|dialect|fold|correct|date){_NUMBERED}"
    r"|(.* )?id|index|idx|no|nr|rownames|unnamed( \d+)*|"
)
_LABELS = "label class target vowel phone phoneme language digit species category word"
_LABEL = re.compile(f"({_LABELS.replace(' ', '|')})s?{_NUMBERED}")
_MIN_COUNTED_ROWS = 10


def assign_roles(table: Table, options: Mapping[str, Any], label: str | None) -> dict[str, Role]:
    """The user's roles, then the guesses. Features come in the order in which they are used."""
    fields = {field.name: field for field in table.fields}
    given = _given_roles(table, options, label)
    roles = {name: given.get(name) or _guess(table, field) for name, field in fields.items()}
    for role in ("label", "speaker"):
        named = [name for name in given if given[name] == role]
        if len(named) > 1:
            raise InputError(f"Only one column can be the {role}, not {listed(named)}.")
        rivals = named or sorted((name for name in roles if roles[name] == role), key=_label_rank)
        roles |= {name: "ignored" for name in roles if roles[name] == role and name != rivals[0]}
    free = [field for name, field in fields.items() if name not in given]
    if "label" not in roles.values():
        unused = [field for field in free if roles[field.name] == "ignored"]
        roles |= dict.fromkeys(_class_column(table, unused), "label")
    guessed = [field for field in free if roles[field.name] == "feature" and field.role is None]
    truth = next((fields[name] for name in roles if roles[name] == "label"), None)
    giveaways = [*_row_counter(table, guessed), *(_votes(guessed, truth) if truth else ())]
    if len(giveaways) < list(roles.values()).count("feature"):
        roles |= dict.fromkeys(giveaways, "ignored")
    if options.get("columns") is None:
        return roles
    wanted: dict[str, Role] = dict.fromkeys(_wanted(table, roles, options["columns"]), "feature")
    others = ((name, role) for name, role in roles.items() if name not in wanted)
    return wanted | {name: "ignored" if role == "feature" else role for name, role in others}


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
    name = _plain(field.name)
    if _SPEAKER.fullmatch(name):
        return "speaker"
    numbers = field.numbers
    if _LABEL.fullmatch(name) and (numbers is None or _whole(field)):
        return "label"
    if numbers is None or (_IDENTIFIER.fullmatch(name) and _whole(field)):
        return "ignored"
    return "feature" if field.fault or not np.isnan(numbers).all() else "ignored"


def _plain(name: str) -> str:
    """SpeakerID, speaker_id and Speaker.Id all give "speaker id"."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def _whole(field: Field) -> bool:
    assert field.numbers is not None
    return not (np.abs(field.numbers - np.round(field.numbers)) > 0).any()


def _label_rank(name: str) -> int:
    match = _LABEL.fullmatch(_plain(name))
    return _LABELS.split().index(match[1]) if match else -1


def _class_column(table: Table, unused: Sequence[Field]) -> list[str]:
    """The last column of text whose values repeat, if there is one."""
    for field in reversed(unused):
        plausible = field.numbers is None and field.role is None
        if plausible and 2 <= len(field.texts().names) <= max(2, table.count // 2):
            return [field.name]
    return []


def _row_counter(table: Table, features: Sequence[Field]) -> list[str]:
    first = table.fields[0]
    if first not in features or first.numbers is None or table.count < _MIN_COUNTED_ROWS:
        return []
    counts = first.numbers[0] in (0, 1) and (np.diff(first.numbers) == 1).all()
    return [first.name] if counts and _plain(first.name) not in ("x", "x1", "t") else []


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


def _wanted(table: Table, roles: Mapping[str, Role], columns: Sequence[str]) -> list[str]:
    """The table's names for a model's features."""
    by_place = not table.named or tuple(columns) == place_names(len(columns))
    missing = [name for name in columns if name not in roles]
    features = [name for name, role in roles.items() if role == "feature"]
    if not missing and (table.named or set(features) <= set(columns)):
        return list(columns)
    if not by_place:
        raise _no_column(table, missing)
    if len(features) != len(columns):
        raise InputError(
            f"{table.name} has {len(features)} feature columns, but the model takes {len(columns)}."
        )
    return features


def _no_column(table: Table, names: Sequence[str]) -> InputError:
    offer = listed([field.name for field in table.fields])
    return InputError(f"{table.name} has no column {listed(names)}. Its columns: {offer}.")


def listed(names: Sequence[str], most: int = 20) -> str:
    return ", ".join(map(repr, names[:most])) + ", …" * (len(names) > most)
