"""`phonotope features`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from phonotope import InputError
from phonotope_app.cli import common
from phonotope_app.cli.options import feature_options, inputs_of, options_of, reader_options

if TYPE_CHECKING:
    from phonotope.data.dataset import Dataset


@click.command()
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@click.option("-o", "--output", type=common.OUTPUT, required=True, metavar="OUT.npz")
@feature_options
@reader_options
@click.option("--scheduler", metavar="ADDRESS", help="Extract on this Dask cluster.")
@common.overwrite_option
@common.yes_option
@common.json_option
def features(
    paths: tuple[str, ...], output: Path, overwrite: bool, yes: bool, as_json: bool, **given: Any
) -> None:
    """Write unscaled feature rows, as the array X.

    The front end is mfcc unless --features names another.
    """
    import numpy as np

    from phonotope.data.dataset import Dataset
    from phonotope.data.extraction import extract
    from phonotope.data.frontend import Features
    from phonotope.data.sources import open_source
    from phonotope.experiments.cluster import on_cluster
    from phonotope.system.outputs import FEATURES, check_output, writing_output

    if output.suffix.lower() != ".npz":
        raise InputError(f"Features are written as .npz, which {output.name} is not.")
    check_output(output, FEATURES, inputs=inputs_of(*paths), overwrite=overwrite)
    label, options = given["label"], options_of(given["options"], given["roles"])
    chosen = Features(given["features"] or "mfcc", common.pairs(given["feature_settings"]))
    with common.progress() as report:
        data = open_source(paths, options, label=label, report=report)
    if isinstance(data, Dataset):
        if given["features"] or chosen.settings:
            raise InputError("A front end needs recordings, but this is a table.")
    else:
        common.ensure_weights(chosen, yes)
        with common.progress() as report, on_cluster(given["scheduler"]):
            data = extract(data, chosen, label=label, report=report)
    with (
        writing_output(output, FEATURES, overwrite=overwrite) as temporary,
        temporary.open("wb") as file,
    ):
        np.savez(file, allow_pickle=False, **_arrays(data))
    problems = data.corpus.problems if data.corpus else ()
    notes = [*data.notes, *(f"{each.path} was left out: {each.cause}" for each in problems)]
    shape = {"rows": len(data), "columns": data.X.shape[1]}
    common.show({"output": str(output), **shape, "notes": notes}, as_json)


def _arrays(data: "Dataset") -> dict[str, Any]:
    arrays = {"X": data.X, "feature_names": data.feature_names, "time": data.time}
    for name in ("label", "speaker", "recording"):
        if (column := getattr(data, name)) is not None:
            arrays |= {name: column.codes, f"{name}_names": column.names}
    return {name: array for name, array in arrays.items() if array is not None}
