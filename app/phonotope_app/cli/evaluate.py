"""`phonotope evaluate`."""

from typing import Any

import click

from phonotope_app.cli.common import json_option, model_for_audio, progress, show, yes_option
from phonotope_app.cli.options import map_option, options_of, reader_options


@click.command()
@click.argument("model")
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@reader_options
@map_option
@click.option("--abx", is_flag=True, help="Add the ABX errors of the units, on labelled speech.")
@yes_option
@json_option
def evaluate(model: str, paths: tuple[str, ...], yes: bool, as_json: bool, **flags: Any) -> None:
    """Score a model.

    On the data that it was trained on, only the held-out part is scored. On other data, all is
    scored but any rows or recordings that it was trained on.
    """
    from phonotope.evaluation import evaluate as evaluation

    loaded = model_for_audio(model, yes)
    options = options_of(flags["options"], flags["roles"])
    chosen = {key: flags[key] for key in ("label", "label_mapping", "abx")}
    with progress() as report:
        scores = evaluation.evaluate(loaded, paths, options=options, report=report, **chosen)
    show(scores.as_json(), as_json)
