"""What the commands share: options, progress, consent and printing."""

import io
import json
import math
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from phonotope import InputError
from phonotope.base.progress import progress as progress

if TYPE_CHECKING:
    from phonotope.data.frontend import Features
    from phonotope.model.model import Model

OUTPUT = click.Path(path_type=Path, readable=False)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
yes_option = click.option("--yes", is_flag=True, help="Download a front end's weights if needed.")
jobs_option = click.option(
    "--jobs",
    type=click.IntRange(1),
    metavar="N",
    help="Runs at once; by default one for each core.",
)
overwrite_option = click.option(
    "--overwrite", is_flag=True, help="Replace a file that is not an earlier output of this kind."
)

_MAX_ITEMS_SHOWN = 12
_MAX_CELL_WIDTH = 40


def pairs(texts: Iterable[str]) -> dict[str, str]:
    """From KEY=VALUE texts."""
    by_key = {}
    for text in texts:
        key, equals, value = text.partition("=")
        if not equals or not key.strip():
            raise InputError(f"A setting is written KEY=VALUE, not {text!r}.")
        by_key[key.strip()] = value
    return by_key


def ensure_weights(features: "Features | None", yes: bool) -> None:
    """Nothing is downloaded unless the user agrees."""
    if features is None or (weights := features.missing_weights()) is None:
        return
    need = f"The front end {features.name} needs a download: {weights.description.rstrip('.')}."
    if not yes and not (sys.stdin.isatty() and click.confirm(f"{need} Fetch it?", err=True)):
        raise InputError(f"{need} Run `{weights.fetch_command(features.name)}` once, or add --yes.")
    with progress() as report:
        weights.fetch(report)


def model_for_audio(path: str, yes: bool) -> "Model":
    from phonotope import load

    model = load(path)
    ensure_weights(model.features, yes)
    return model


def warn(notes: Iterable[str]) -> None:
    for note in dict.fromkeys(notes):
        click.echo(f"Note: {note}", err=True)


def say(text: str) -> None:
    """Print, in UTF-8 even into a pipe on Windows, whose default has no IPA."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    print(text, flush=True)


def show(result: Mapping[str, Any], as_json: bool) -> None:
    """For people, large tables are left out and `notes` go to standard error."""
    if as_json:
        from phonotope.base.params import plain

        return say(json.dumps(_finite(plain(result)), allow_nan=False))
    left_out = ("notes", "confusion", "rejections", "by_speaker")
    shown = {key: value for key, value in result.items() if key not in left_out}
    show_table([(key, value) for key, value in shown.items() if value not in (None, [], {}, ())])
    return warn(result.get("notes", ()))


def show_table(rows: Sequence[Sequence[Any]]) -> None:
    cells = [[value_text(cell) for cell in row] for row in rows]
    widths = [min(_MAX_CELL_WIDTH, max(map(len, column))) for column in zip(*cells, strict=True)]
    for row in cells:
        say("  ".join(map(str.ljust, row, widths)).rstrip())


def value_text(value: Any) -> str:
    match value:
        case None:
            return ""
        case float():
            if abs(value) < 1000:
                return f"{value:.4g}"
            return f"{value:.0f}"
        case dict():
            return ", ".join(f"{key}={value_text(item)}" for key, item in value.items())
        case list() | tuple():
            more = ""
            if len(value) > _MAX_ITEMS_SHOWN:
                more = f", … ({len(value)} in all)"
            return ", ".join(map(value_text, value[:_MAX_ITEMS_SHOWN])) + more
    # A label from a file must not steer the terminal.
    return "".join(
        character if character.isprintable() else ascii(character)[1:-1] for character in str(value)
    )


def _finite(value: Any) -> Any:
    """JSON has no NaN."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_finite(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value
