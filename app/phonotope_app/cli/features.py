"""`phonotope features`."""

from pathlib import Path
from typing import Any

import click

from phonotope import InputError
from phonotope_app.cli import common
from phonotope_app.cli.options import data_options, inputs_of, prepare, spec_of


@click.command()
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@click.option("-o", "--output", type=common.OUTPUT, required=True, help=".npz or .csv.")
@data_options
@click.option("--scheduler", metavar="ADDRESS", help="Extract on this Dask cluster.")
@common.overwrite_option
@common.yes_option
@common.json_option
def features(
    paths: tuple[str, ...],
    output: Path,
    scheduler: str | None,
    overwrite: bool,
    yes: bool,
    as_json: bool,
    **flags: Any,
) -> None:
    """Write unscaled feature rows: as the array X of an .npz, or as a tidy .csv.

    The front end is mfcc unless --features names another.
    """
    from phonotope.base.outputs import FEATURES, check_output, writing_output
    from phonotope.base.spreadsheet import write_blocks
    from phonotope.data.sources import source_notes
    from phonotope.data.tables.feature_table import feature_blocks, write_feature_arrays
    from phonotope.experiments.cluster import on_cluster
    from phonotope.training.partition import open_selected

    suffix = output.suffix.lower()
    if suffix not in (".npz", ".csv"):
        raise InputError(f"Features are written as .npz or .csv, which {output.name} is not.")
    check_output(output, FEATURES, inputs=inputs_of(*paths), overwrite=overwrite)
    spec = spec_of("", paths, flags)
    prepare(spec, yes)
    with common.progress() as report, on_cluster(scheduler):
        data, rows = open_selected(spec, report)
    with writing_output(output, FEATURES, overwrite=overwrite) as temporary:
        if suffix == ".csv":
            write_blocks(temporary, feature_blocks(data, rows))
        else:
            write_feature_arrays(temporary, data, rows)
    shape = {"rows": len(rows), "columns": data.X.shape[1], "per": data.per}
    common.show({"output": str(output), **shape, "notes": source_notes(data)}, as_json)
