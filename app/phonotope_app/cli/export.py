"""`phonotope export`."""

from pathlib import Path
from typing import Any

import click

from phonotope import InputError
from phonotope_app.cli import common
from phonotope_app.cli.options import inputs_of, options_of, reader_options


@click.command()
@click.argument("model")
@click.argument("paths", nargs=-1, metavar="[DATA...]")
@click.option(
    "-o", "--output", type=common.OUTPUT, required=True, metavar="OUT", help="The file to write."
)
@click.option(
    "--input",
    "takes",
    type=click.Choice(["rows", "audio"]),
    default="rows",
    help="What an .onnx file takes: feature rows, by default, or the waveform.",
)
@reader_options
@common.overwrite_option
@common.yes_option
@common.json_option
def export(
    model: str, paths: tuple[str, ...], output: Path, takes: str, as_json: bool, **choices: Any
) -> None:
    """Write a model as .onnx, .mat, .csv, .cod or .npz.

    The format follows the extension. With --input audio, an .onnx file includes the front end, and
    needs only onnxruntime to answer a waveform. Beside a .cod file, DATA is written as a .dat file,
    scaled as the model scales it, so that SOM_PAK and LVQ_PAK give the model's answers.
    """
    from phonotope import load
    from phonotope.model.inputs import open_for, rows_for
    from phonotope.store.export import export_model, find_exporter

    loaded, data = load(model), None
    from_audio = takes == "audio"
    if from_audio:
        find_exporter("model_of_audio", output)  # A wrong suffix is refused before any download.
        common.ensure_weights(loaded.features, choices["yes"])
    if paths:
        if not find_exporter("model", output).companion:
            raise InputError(f"{output.name} holds the model alone, so it takes no DATA.")
        common.ensure_weights(loaded.features, choices["yes"])
        options = options_of(choices["options"], choices["roles"])
        with common.progress() as report:
            opened = open_for(loaded, paths, options, label=choices["label"], report=report)
            data = rows_for(loaded, opened, report)
    inputs = inputs_of(model, *paths)
    written = export_model(
        loaded,
        output,
        from_audio=from_audio,
        data=data,
        inputs=inputs,
        overwrite=choices["overwrite"],
    )
    names = dict(zip(("output", "data"), map(str, written), strict=False))
    if output.suffix.lower() == ".onnx" and loaded.features is not None and not from_audio:
        common.warn(["The file takes feature rows. For one that takes sound, add --input audio."])
    common.show(names, as_json)
