"""`phonotope experiment`."""

from pathlib import Path
from typing import Any

import click

from phonotope_app.cli import common
from phonotope_app.cli.options import prepare, spec_of, training_options


@click.command()
@click.argument("paths", nargs=-1, metavar="PATH...")
@click.option(
    "-o",
    "--output",
    type=common.OUTPUT,
    required=True,
    metavar="REPORT.html",
    help="The page to write.",
)
@click.option(
    "--seeds", type=click.IntRange(1, 100), default=5, metavar="N", help="Seeds; 5 by default."
)
@common.jobs_option
@training_options
@common.overwrite_option
@common.yes_option
@common.json_option
def experiment(
    paths: tuple[str, ...],
    output: Path,
    seeds: int,
    jobs: int | None,
    overwrite: bool,
    yes: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Repeat the paper's experiment on labelled data, and say whether its claim holds.

    The front end is mfcc-context by default. If it is interrupted, the same command goes on where
    it stopped.
    """
    from phonotope_app.experiment.report import write_report

    spec = spec_of("moe", paths, options)
    prepare(spec, yes)
    with common.progress() as report:
        result = write_report(spec, output, overwrite, report, seed_count=seeds, jobs=jobs)
    if as_json:
        return common.show({"output": str(output), **result.values}, as_json)
    common.show_table([result.summary.columns, *result.summary.rows])
    return common.say(f"\nSplit: {result.values['split']}\nThe report is in {output}.")
