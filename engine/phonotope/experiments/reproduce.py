"""A run as a Python script or a command that gives the same model."""

import os
import re
import shlex
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from pprint import pformat
from typing import Any

from phonotope.data.sources import dataset_name, open_dataset
from phonotope.errors import InputError
from phonotope.model.model import Model
from phonotope.spec import RunSpec
from phonotope.store import links
from phonotope.store.project import Project, open_project
from phonotope.store.run import Run

_MODEL = "model.npz"
_MAX_COMMAND_LENGTH = 8000
"""What Windows's Command Prompt takes."""
_FLAGS = {
    "preset": "--preset",
    "params": "--set",
    "features": "--features",
    "feature_settings": "--feature-set",
    "label": "--label",
    "seed": "--seed",
    "holdout": "--holdout",
    "fold": "--fold",
    "split_seed": "--split-seed",
    "scaling": "--scaling",
    "components": "--pca",
    "start": "--start",
    "speakers": "--speaker",
    "classes": "--class",
    "where": "--where",
    "per": "--per",
    "tier": "--tier",
    "pool": "--pool",
    "normalise": "--normalise",
    "max_rows": "--max-rows",
}
# Between double quotes, Command Prompt, PowerShell or click would act on these.
_ACTIVE_ON_WINDOWS = re.compile(r'["%!$`*?“”„]')
_NOT_FOR_A_FLAG = re.compile(_ACTIVE_ON_WINDOWS.pattern + r"|\[|^[-~]|\\$|^$")


def as_python(spec: RunSpec, project: Project | None = None) -> str:
    saved = _saved_run(spec, project, needed=False)
    if saved:
        return (
            "from phonotope.experiments.reproduce import saved_spec\n"
            "from phonotope.training.runner import Runner\n\n"
            f"with saved_spec({saved[0]!r}, {saved[1]!r}) as spec:\n"
            "    model = Runner(spec).run()\n"
            f"model.save({_MODEL!r})\n"
        )
    settings = _given(spec)
    arguments = [repr(argument) for argument in (settings.pop("method"), *settings.pop("paths"))]
    for name, value in settings.items():
        text = pformat(value, width=90 - len(name), compact=True, sort_dicts=False)
        arguments.append(f"{name}=" + text.replace("\n", "\n" + " " * (5 + len(name))))
    listed = "".join(f"    {argument},\n" for argument in arguments)
    return f"import phonotope\n\nmodel = phonotope.train(\n{listed})\nmodel.save({_MODEL!r})\n"


def as_command(
    spec: RunSpec, project: Project | None = None, *, windows: bool = os.name == "nt"
) -> str:
    """For a POSIX shell; or with `windows`, for Command Prompt and PowerShell alike."""
    command = _command_line(["train", spec.method, *_words(spec)], _MODEL, windows)
    saved = _saved_run(spec, project, needed=len(command) > _MAX_COMMAND_LENGTH)
    if saved:
        if windows and _ACTIVE_ON_WINDOWS.search("".join(saved)):
            raise InputError("The project's path cannot be quoted for Windows. Copy as Python.")
        return _command_line(["rerun", *saved], _MODEL, windows)
    return command


def experiment_command(
    spec: RunSpec, seed_count: int, output: str, *, windows: bool = os.name == "nt"
) -> str:
    """The command that repeats the paper's experiment on the spec's data and split."""
    words = ["experiment", *_words(spec), "--seeds", str(seed_count)]
    return _command_line(words, output, windows)


def _command_line(arguments: list[str], output: str, windows: bool) -> str:
    words = ["phonotope", *arguments, "-o", output]
    if windows:
        return " ".join(map(_for_windows, words))
    return shlex.join(words)


@contextmanager
def saved_spec(path: str | Path, run: str) -> Iterator[RunSpec]:
    """That of a project's run, by id or name. The project's own data is there until the end."""
    with saved_run(path, run) as saved:
        yield saved.spec


@contextmanager
def saved_run(path: str | Path, run: str) -> Iterator[Run]:
    """A project's run, by id or name, if its data is as it was."""
    with closing(open_project(path, copy=True)) as project:
        matches = [candidate for candidate in project.runs if run in (candidate.id, candidate.name)]
        if len(matches) != 1:
            offer = ", ".join(f"{run.name!r} ({run.id})" for run in project.runs[:12]) or "none"
            raise InputError(f"{path} has {len(matches)} runs called {run!r}. Its runs: {offer}.")
        _require_same_inputs(project, matches[0])
        yield matches[0]


def unrepeatable_model(run: Run) -> Model | None:
    """The finished model of a run from format version 1, which training may not give again.

    Splits and some methods have changed since, in ways that no setting undoes.
    """
    model = run.model
    if model is None or run.spec.inventory is not None or not model.origin.finished:
        return None
    if "scored" not in model.training_record:  # It was imported from another program.
        return None
    return model


def _require_same_inputs(project: Project, run: Run) -> None:
    """Check what no inventory covers: a starting model, and the data of a version 1 run."""
    spec = run.spec
    advice = "Train a new run to use it as it is now."
    unlisted = [spec.start, *(spec.paths if spec.inventory is None else ())]
    for path in filter(None, unlisted):
        if links.has_changed(project, path):
            raise InputError(f"{path} has changed since {run.name} was trained. {advice}")
    model = run.model
    if spec.inventory is not None or model is None or model.origin.data is None:
        return
    now = open_dataset(
        spec.paths, spec.options, label=spec.label, annotations=spec.annotations
    ).fingerprint
    if now != model.origin.data.fingerprint:
        raise InputError(
            f"{dataset_name(spec.paths)} has gained, lost or changed files or rows since "
            f"{run.name} was trained. {advice}"
        )


def _saved_run(spec: RunSpec, project: Project | None, *, needed: bool) -> tuple[str, str] | None:
    """The project's path and the run's id, where the text alone cannot carry the run."""
    if project is None:
        return None
    paths = (links.stored_path(project, path) for path in links.paths_of(spec))
    if not needed and not any(path.startswith(links.EMBEDDED_PREFIX) for path in paths):
        return None
    for run in project.runs:
        saved = project.path is not None and run.id in project.saved.ids
        if saved and run.spec.to_json() == spec.to_json():
            return str(project.path), run.id
    raise InputError("This run's data or selection lies in the project, so save the project first.")


def _given(spec: RunSpec) -> dict[str, Any]:
    """The fields that are not at their defaults. Only the project keeps the inventory."""
    spec = replace(spec, inventory=None)
    usual = RunSpec(method="", paths=()).to_json()
    return {name: value for name, value in spec.to_json().items() if value != usual.get(name)}


def _words(spec: RunSpec) -> list[str]:
    """What is not plain text in every shell goes into --settings, where it can be escaped."""
    settings = _given(spec)
    words: list[str] = []
    del settings["method"]
    for name, value in list(settings.items()):
        texts = _texts(name, value)
        if texts and all(text.isprintable() and not _NOT_FOR_A_FLAG.search(text) for text in texts):
            flag = [_FLAGS[name]] if name != "paths" else []
            words += [word for text in texts for word in (*flag, text)]
            del settings[name]
    if settings:
        words += ["--settings", _literal(settings)]
    return words


def _texts(name: str, value: Any) -> list[str]:
    """The values of the field's flag, if it has one."""
    if name not in _FLAGS and name != "paths":
        return []
    if name == "fold":
        return [f"{value[0] + 1}/{value[1]}"]
    if name == "where":
        pairs = [(column, item) for column, items in value.items() for item in items]
        plain = all(value.values()) and not any("=" in a or "," in b for a, b in pairs)
        if plain:
            return [f"{column}={item}" for column, item in pairs]
        return []
    if isinstance(value, dict):
        # A list is a shape or an array; only the former is written with x.
        shown = {
            key: "x".join(map(str, item)) if key == "shape" and isinstance(item, list) else item
            for key, item in value.items()
        }
        return [f"{key}={'auto' if item is None else item}" for key, item in shown.items()]
    return [str(item) for item in (value if isinstance(value, list) else [value])]


def _literal(value: Any) -> str:
    """Python text with single quotes only, and escapes for what a shell would act on."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{_literal(k)}:{_literal(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_literal, value)) + "]"
    if not isinstance(value, str):
        return repr(value)
    escaped = value.encode("unicode_escape").decode().replace("'", r"\x27")
    return "'" + _ACTIVE_ON_WINDOWS.sub(lambda match: rf"\x{ord(match[0]):02x}", escaped) + "'"


def _for_windows(word: str) -> str:
    if re.fullmatch(r"[\w\-./\\:=]+", word, re.ASCII):
        return word
    return f'"{word}"'
