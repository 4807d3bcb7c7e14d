"""`phonotope methods` and `phonotope fetch`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from phonotope import InputError
from phonotope_app.cli.common import json_option, pairs, progress, say, show, show_table, warn

if TYPE_CHECKING:
    from phonotope.base.descriptors import Configurable


@click.command()
@click.argument("name", required=False)
@json_option
def methods(name: str | None, as_json: bool) -> None:
    """List what is installed, or the parameters of one method or front end."""
    from phonotope.base import registry
    from phonotope.base.descriptors import Example, FrontEndKind, Method, Plugin

    if name is not None:
        front_ends = [
            front_end for front_end in registry.every(FrontEndKind) if front_end.name == name
        ]
        return _reference(front_ends[0] if front_ends else registry.find(Method, name), as_json)
    kinds: dict[str, type[Plugin]] = {
        "methods": Method,
        "front_ends": FrontEndKind,
        "examples": Example,
    }
    listed = {
        heading: {plugin.name: plugin.summary or plugin.title for plugin in registry.every(kind)}
        for heading, kind in kinds.items()
    }
    if as_json:
        return show(listed | {"failures": registry.failures()}, as_json)
    for heading, entries in listed.items():
        say(heading.replace("_", " ").capitalize())
        show_table([("", *entry) for entry in entries.items()])
    return warn(
        f"The plugin {key} failed to load: {why}" for key, why in registry.failures().items()
    )


def _reference(plugin: "Configurable", as_json: bool) -> None:
    from phonotope.base.params import as_typed

    presets = {name: preset.summary for name, preset in getattr(plugin, "presets", {}).items()}
    if as_json:
        described = {"name": plugin.name, "summary": plugin.summary, "presets": presets}
        return show(described | {"parameters": [vars(param) for param in plugin.params]}, as_json)
    say(f"{plugin.name}: {plugin.summary or plugin.title}")
    for param in plugin.params:
        say(f"\n  {param.name}={as_typed(param.default)}  ({param.allowed()})\n      {param.help}")
    for name, summary in presets.items():
        say(f"\n  --preset {name}\n      {summary}")
    return None


@click.command()
@click.argument("front_end")
@click.option(
    "--feature-set",
    "settings",
    multiple=True,
    metavar="KEY=VALUE",
    help="A front end's setting, such as model=HUB_NAME.",
)
@click.option(
    "--from",
    "folder",
    type=click.Path(path_type=Path, exists=True, file_okay=False),
    help="Copy them from this folder, on a machine that is offline.",
)
@json_option
def fetch(front_end: str, settings: tuple[str, ...], folder: Path | None, as_json: bool) -> None:
    """Download the weights that a front end needs."""
    from phonotope.data.frontend import Features

    weights = Features(front_end, pairs(settings)).weights()
    if weights is None:
        raise InputError(f"The front end {front_end} needs no download.")
    if folder is not None or not weights.present():
        with progress() as report:
            weights.fetch(report, folder)
    show({"front_end": front_end, "ready": True}, as_json)
