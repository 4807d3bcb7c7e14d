"""The options that describe data and a run, and their way into a RunSpec."""

import ast
import json
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from phonotope import InputError
from phonotope_app.cli.common import ensure_weights, pairs

if TYPE_CHECKING:
    from phonotope.spec import RunSpec

F = TypeVar("F", bound=Callable[..., Any])

_SEED = click.IntRange(0, 2**32 - 1)


def _together(*options: Callable[[F], F]) -> Callable[[F], F]:
    def decorate(command: F) -> F:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _repeated(flag: str, name: str, metavar: str, help: str) -> Callable[[F], F]:
    return click.option(flag, name, multiple=True, metavar=metavar, help=f"{help} Repeatable.")


def reader_options(command: F) -> F:
    return _together(
        click.option("--label", metavar="NAME", help="The tier, tag or column with the classes."),
        _repeated(
            "--role", "roles", "COLUMN=ROLE", "A column's role: feature, label, speaker or ignored."
        ),
        _repeated("--option", "options", "KEY=VALUE", "A reading option, such as test=core."),
    )(command)


def map_option(command: F) -> F:
    def parsed(context: click.Context, option: click.Parameter, texts: Sequence[str]) -> Any:
        bad = [text for text in texts if "=" not in text[1:]]
        if bad:
            raise InputError(f"--map is written LABEL=CLASS, not {bad[0]!r}.")
        # A label may itself begin with "=".
        return {text[0] + text[1:].split("=")[0]: text[1:].split("=", 1)[1] for text in texts}

    return click.option(
        "--map",
        "label_mapping",
        multiple=True,
        callback=parsed,
        metavar="LABEL=CLASS",
        help="Count a label of the data as this class; with no CLASS, leave it out. Repeatable.",
    )(command)


def feature_options(command: F) -> F:
    return _together(
        click.option("--features", metavar="NAME", help="The front end."),
        _repeated("--feature-set", "feature_settings", "KEY=VALUE", "A front end's setting."),
    )(command)


def data_options(command: F) -> F:
    """All that decides the rows: the reader, the front end, what a row is, and the filters."""
    return _together(
        feature_options,
        click.option(
            "--per",
            type=click.Choice(["frame", "segment", "recording"]),
            help="What a row is; a frame by default.",
        ),
        click.option("--tier", metavar="NAME", help="The tier whose intervals are the segments."),
        click.option(
            "--pool",
            metavar="HOW",
            help="Measure a segment or recording at its midpoint, as a mean or a summary, at "
            "points:N or in parts:N.",
        ),
        click.option(
            "--normalise",
            type=click.Choice(["speaker", "nearey", "semitones", "none"]),
            help="Within each speaker: z-scores (Lobanov, CMVN), Nearey's log-mean, or the pitch "
            "in semitones from the median.",
        ),
        reader_options,
        _repeated("--speaker", "speakers", "NAME", "Use only this speaker."),
        _repeated("--class", "classes", "LABEL", "Use only rows with this label."),
        _repeated("--where", "where", "COLUMN=VALUE", "Use only such rows: broad_class=vowel."),
        _repeated("--rows", "spans", "START:STOP", "Use only these rows, counted as in Python."),
    )(command)


def run_options(command: F) -> F:
    """All that decides a run, apart from its method and its paths."""
    return _together(
        _repeated("--set", "params", "KEY=VALUE", "A parameter; see `phonotope methods METHOD`."),
        click.option("--preset", metavar="NAME", help="Named settings, which --set overrides."),
        click.option(
            "--pca",
            "components",
            type=click.IntRange(1),
            metavar="N",
            help="Reduce the rows to N principal components first.",
        ),
        click.option("--start", metavar="MODEL", help="Start from this model's prototypes."),
        training_options,
    )(command)


def training_options(command: F) -> F:
    """The options of a run that suit any method: its seed, data, split and scaling."""
    return _together(
        click.option(
            "--seed", type=_SEED, metavar="N", help="The learner's random seed; 0 by default."
        ),
        data_options,
        click.option(
            "--holdout",
            type=float,
            metavar="SHARE",
            help="The fraction of the data to hold out for the test.",
        ),
        click.option("--fold", metavar="I/K", help="Hold out the Ith of K folds, from 1."),
        click.option(
            "--split-seed", type=_SEED, metavar="N", help="The split's random seed; 0 by default."
        ),
        click.option(
            "--scaling",
            type=click.Choice(["standard", "range", "none"]),
            help="Scale each column to z-scores, to the range 0 to 1, or not at all.",
        ),
        click.option(
            "--max-rows", type=click.IntRange(1), metavar="N", help="Learn from a sample of N rows."
        ),
        click.option("--settings", metavar="DICT", help="Fields of a RunSpec, as Python or JSON."),
    )(command)


def options_of(options: Iterable[str], roles: Iterable[str]) -> dict[str, Any]:
    """The reader's options, from the texts of `--option` and `--role`."""
    from phonotope.data.corpus.options import STRUCTURED_OPTIONS, checked_options

    typed = pairs(options)
    structured = {key: _literal(typed[key]) for key in STRUCTURED_OPTIONS if key in typed}
    chosen = checked_options(typed | structured)
    # A column's name may itself hold "=".
    named = {text.rpartition("=")[0]: text.rpartition("=")[2] for text in roles}
    if "" in named:
        raise InputError(f"A role is written COLUMN=ROLE, not {named['']!r}.")
    return chosen | ({"roles": named} if named else {})


def spec_of(method: str, paths: Sequence[str], flags: dict[str, Any]) -> "RunSpec":
    """From the values of `run_options`, or with no method from those of `data_options`."""
    from phonotope.spec import RunSpec

    flags = dict(flags)
    settings = _literal(flags.pop("settings", None) or "{}")
    if not isinstance(settings, dict):
        raise InputError("--settings takes a dictionary, such as {'holdout': 0.3}.")
    params = pairs(flags.get("params", ()))
    flags |= {
        "paths": tuple(paths),
        "preset": params.pop("preset", flags.get("preset")),
        "params": params,
        "options": options_of(flags["options"], flags.pop("roles")),
        "feature_settings": pairs(flags["feature_settings"]),
        "where": _values_by_column(flags["where"]),
        "spans": tuple(_two_numbers(text, ":", "--rows") for text in flags["spans"]),
    }
    if flags.get("fold") is not None:
        if flags["holdout"] is not None:
            raise InputError("Give --fold or --holdout, not both.")
        which, count = _two_numbers(flags["fold"], "/", "--fold")
        flags["fold"] = which - 1, count
    for name, value in flags.items():
        if isinstance(value, dict) and isinstance(settings.get(name), dict):
            settings[name] |= value
        elif value not in (None, (), {}):
            settings[name] = value
    if not settings.get("paths"):
        raise click.UsageError("Missing argument 'PATH...'.")
    spec = RunSpec.from_json(settings | {"method": method})
    if method:
        spec.chosen_params()
    return spec


def prepare(spec: "RunSpec", yes: bool) -> None:
    """Offer the download that the run's front end needs, if its data is speech."""
    from phonotope.data.sources import are_tables

    if not are_tables(spec.paths):
        ensure_weights(spec.chosen_features(), yes)


def inputs_of(*paths: str | None) -> list[Path]:
    from phonotope.data.sources import resolve

    return [resolve(path) for path in paths if path]


def _values_by_column(texts: Iterable[str]) -> dict[str, list[str]]:
    wanted: dict[str, list[str]] = {}
    for text in texts:
        ((column, value),) = pairs([text]).items()
        wanted.setdefault(column, []).append(value)
    return wanted


def _literal(text: str) -> Any:
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError):
            return parse(text)
    return text


def _two_numbers(text: str, separator: str, flag: str) -> tuple[int, int]:
    first, _, second = text.partition(separator)
    if not (first.isdecimal() and second.isdecimal()):
        raise InputError(f"{flag} takes two whole numbers, such as 1{separator}4, not {text!r}.")
    return int(first), int(second)
