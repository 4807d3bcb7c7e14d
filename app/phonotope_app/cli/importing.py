"""`phonotope import`."""

from pathlib import Path

import click

from phonotope import InputError
from phonotope_app.cli import common
from phonotope_app.cli.options import feature_options, inputs_of


@click.command("import")
@click.argument("centroids", metavar="CENTROIDS.npy")
@click.option(
    "-o",
    "--output",
    type=common.OUTPUT,
    required=True,
    metavar="MODEL.npz",
    help="The model to write.",
)
@feature_options
@click.option(
    "--metric",
    type=click.Choice(["euclidean", "cosine"]),
    default="euclidean",
    help="How a row's nearest centroid is found; euclidean by default.",
)
@common.overwrite_option
@common.yes_option
@common.json_option
def import_centroids(
    centroids: str,
    output: Path,
    features: str | None,
    feature_settings: tuple[str, ...],
    metric: str,
    overwrite: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Make a model of centroids that were trained elsewhere.

    They are applied unchanged, with no scaling. With --features the model takes speech, and
    without it the rows of a table.
    """
    from phonotope.base.outputs import check_output
    from phonotope.data.frontend import Features
    from phonotope.data.sources import resolve
    from phonotope.model.archive import MODEL
    from phonotope.model.importing import from_prototypes, read_prototypes

    if output.suffix.lower() != ".npz":
        raise InputError("A model's name ends in .npz; `phonotope export` writes other formats.")
    check_output(output, MODEL, inputs=inputs_of(centroids), overwrite=overwrite)
    file = resolve(centroids)
    prototypes = read_prototypes(file)
    settings = common.pairs(feature_settings)
    if features is not None:
        common.ensure_weights(Features(features, settings), yes)
    model = from_prototypes(
        prototypes, features, feature_settings=settings, metric=metric, source=file.name
    )
    model.save(output, overwrite=overwrite)
    result: dict[str, object] = {
        "model": str(output),
        "units": prototypes.size // prototypes.shape[-1],
        "columns": prototypes.shape[-1],
    }
    if model.features is not None:
        result |= {"features": model.features.name, "settings": dict(model.features.settings)}
    common.show(result, as_json)
