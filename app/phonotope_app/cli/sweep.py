"""`phonotope sweep`."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from phonotope import InputError
from phonotope_app.cli import common
from phonotope_app.cli.options import inputs_of, prepare, run_options, spec_of


@click.command()
@click.argument("method")
@click.argument("paths", nargs=-1, metavar="PATH...")
@click.option(
    "--grid",
    multiple=True,
    metavar="KEY=A,B,C",
    help="Values to try; features.KEY is a front end's setting. Repeatable.",
)
@click.option("--seeds", type=click.IntRange(1), default=1, metavar="N", help="Seeds to average.")
@click.option("--metric", metavar="NAME", help="The score to rank by.")
@click.option("--jobs", type=click.IntRange(1), metavar="N", help="Runs at once; one per core.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
@click.option("-o", "--output", type=common.OUTPUT, metavar="OUT.csv", help="Save the ranking.")
@run_options
@common.overwrite_option
@common.yes_option
@common.json_option
def sweep(
    method: str,
    paths: tuple[str, ...],
    output: Path | None,
    overwrite: bool,
    as_json: bool,
    **given: Any,
) -> None:
    """Try a grid of parameters and rank them on validation data.

    The test part is never used. If it is interrupted, the same command goes on where it stopped.
    """
    from tqdm import tqdm

    from phonotope.experiments.grid import Sweep, ranked
    from phonotope.experiments.reproduce import as_command
    from phonotope.experiments.sweep import run_sweep
    from phonotope.system.outputs import RANKING, check_output, writing_output
    from phonotope.system.spreadsheet import write_sheet

    own = {key: given.pop(key) for key in ("grid", "seeds", "metric", "jobs", "scheduler", "yes")}
    spec = spec_of(method, paths, given)
    grid = {key: values.split(",") for key, values in common.pairs(own["grid"]).items()}
    plan = Sweep(spec, grid, tuple(range(spec.seed, spec.seed + own["seeds"])), own["metric"])
    if output is not None:
        if output.suffix.lower() != ".csv":
            raise InputError(f"The ranking is written as .csv, which {output.name} is not.")
        check_output(output, RANKING, inputs=inputs_of(*spec.paths), overwrite=overwrite)
    prepare(spec, own["yes"])
    results, notes = [], []
    with common.progress() as report:
        for result in run_sweep(plan, jobs=own["jobs"], scheduler=own["scheduler"], report=report):
            results.append(result)
            name = common.worded(result.values | {"seed": result.seed})
            if result.error:
                notes.append(f"{name} failed: {result.error}")
            for rank in ranked(plan, [result]):
                with tqdm.external_write_mode():
                    click.echo(f"{name}: {rank.metric} {rank.mean:.4g}", err=True)
    if not (ranks := ranked(plan, results)):
        raise InputError(notes[0])
    table = [
        (*plan.grid, ranks[0].metric, "deviation", "seeds"),
        *((*rank.values.values(), rank.mean, rank.deviation, rank.seeds) for rank in ranks),
    ]
    if output is not None:
        with writing_output(output, RANKING, overwrite=overwrite) as temporary:
            write_sheet(temporary, table)
    split = next(result.scores["split"] for result in results if not result.error)
    if as_json:
        resumed = sum(result.resumed for result in results)
        found = {"best": ranks[0].values, "ranking": list(map(asdict, ranks)), "split": split}
        return common.show(found | {"resumed": resumed, "notes": notes}, as_json)
    common.show_table(table)
    best = as_command(plan.spec_of(ranks[0].values, spec.seed))
    common.say(f"\nSplit: {split}\nTo train the best and test it:\n  {best}")
    return common.warn(notes)
