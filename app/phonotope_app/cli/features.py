"""`phonotope features`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from phonotope import InputError
from phonotope_app.cli import common
from phonotope_app.cli.options import data_options, inputs_of, prepare, spec_of

if TYPE_CHECKING:
    from phonotope.base.arrays import Ints
    from phonotope.data.rows.dataset import Dataset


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
    **given: Any,
) -> None:
    """Write unscaled feature rows: as the array X of an .npz, or as a tidy .csv.

    The front end is mfcc unless --features names another.
    """
    from phonotope.base.outputs import FEATURES, check_output, writing_output
    from phonotope.base.spreadsheet import write_blocks
    from phonotope.data.sources import source_notes
    from phonotope.data.tables.feature_table import feature_blocks
    from phonotope.experiments.cluster import on_cluster
    from phonotope.training.partition import open_selected

    if (suffix := output.suffix.lower()) not in (".npz", ".csv"):
        raise InputError(f"Features are written as .npz or .csv, which {output.name} is not.")
    check_output(output, FEATURES, inputs=inputs_of(*paths), overwrite=overwrite)
    spec = spec_of("", paths, given)
    prepare(spec, yes)
    with common.progress() as report, on_cluster(scheduler):
        data, rows = open_selected(spec, report)
    with writing_output(output, FEATURES, overwrite=overwrite) as temporary:
        if suffix == ".csv":
            write_blocks(temporary, feature_blocks(data, rows))
        else:
            _write_arrays(temporary, data, rows)
    shape = {"rows": len(rows), "columns": data.X.shape[1], "per": data.per}
    common.show({"output": str(output), **shape, "notes": source_notes(data)}, as_json)


def _write_arrays(path: Path, data: "Dataset", rows: "Ints") -> None:
    """X is written block by block, since it may be larger than memory."""
    import zipfile

    import numpy as np
    from numpy.lib import format as npy

    from phonotope.base.outputs import FEATURES_MARK

    arrays: dict[str, Any] = {"feature_names": data.feature_names}
    if data.time is not None:
        arrays |= dict(zip(("start", "end"), data.intervals(rows), strict=True))
        arrays["time"] = data.time[rows]
    for name in ("label", "speaker", "recording"):
        if (column := getattr(data, name)) is not None:
            arrays |= {name: column.codes[rows], f"{name}_names": column.names}
    shape = (len(rows), data.X.shape[1])
    with zipfile.ZipFile(path, "w") as archive:
        archive.comment = FEATURES_MARK
        with archive.open("X.npy", "w", force_zip64=True) as member:
            header = {"descr": data.X.dtype.str, "fortran_order": False, "shape": shape}
            npy.write_array_header_1_0(member, header)
            for _, block in data.blocks(rows):
                member.write(block.tobytes())
        for name, values in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                npy.write_array(member, np.asarray(values), allow_pickle=False)
