"""`phonotope experiment`."""

from pathlib import Path
from typing import Any

import click

from phonotope_app.cli import common
from phonotope_app.cli.options import options_of, prepare, reader_options


@click.command()
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@click.option(
    "-o",
    "--output",
    type=common.OUTPUT,
    required=True,
    metavar="REPORT.html",
    help="The page to write.",
)
@click.option("--features", metavar="NAME", help="The front end; mfcc-context by default.")
@click.option(
    "--seed", type=click.IntRange(0), default=0, metavar="N", help="The random seed; 0 by default."
)
@reader_options
@common.overwrite_option
@common.yes_option
@common.json_option
def experiment(
    paths: tuple[str, ...], output: Path, overwrite: bool, yes: bool, as_json: bool, **given: Any
) -> None:
    """Rebuild the paper's tables and figures on labelled data."""
    from phonotope.spec import RunSpec
    from phonotope_app.experiment.report import write_report

    options = options_of(given.pop("options"), given.pop("roles"))
    spec = RunSpec(method="moe", paths=paths, options=options, **given)
    prepare(spec, yes)
    with common.progress() as report:
        found = write_report(spec, spec.features, output, overwrite, report)
    if as_json:
        return common.show({"output": str(output), **found.values}, as_json)
    common.show_table([found.summary.columns, *found.summary.rows])
    return common.say(f"\nSplit: {found.values['split']}\nThe report is in {output}.")
