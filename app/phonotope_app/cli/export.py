"""`phonotope export`."""

from pathlib import Path

import click

from phonotope_app.cli.common import OUTPUT, json_option, overwrite_option, show
from phonotope_app.cli.options import inputs_of


@click.command()
@click.argument("model")
@click.option("-o", "--output", type=OUTPUT, required=True, metavar="OUT")
@overwrite_option
@json_option
def export(model: str, output: Path, overwrite: bool, as_json: bool) -> None:
    """Write a model as .onnx, .mat, .csv, .cod or .npz.

    The format follows the extension.
    """
    from phonotope import load
    from phonotope.store.export import export_model

    export_model(load(model), output, inputs=inputs_of(model), overwrite=overwrite)
    show({"output": str(output)}, as_json)
