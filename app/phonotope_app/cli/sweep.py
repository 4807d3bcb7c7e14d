"""`phonotope sweep`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from phonotope import InputError
from phonotope_app.cli import common
from phonotope_app.cli.options import inputs_of, run_options, spec_of

if TYPE_CHECKING:
    from phonotope.experiments.grid import Sweep
    from phonotope.store.records import SweepResult

_PLOT_WIDTH_MM = 170


@click.command()
@click.argument("method")
@click.argument("paths", nargs=-1, metavar="PATH...")
@click.option(
    "--grid",
    multiple=True,
    metavar="KEY=A,B,C",
    help="Values to try for a parameter, for `features` (the front end) or for features.KEY (one "
    "of its settings). Repeatable.",
)
@click.option(
    "--seeds",
    type=click.IntRange(1),
    metavar="N",
    help="Seeds to average; 5 by default, or 1 for a method that makes no random choices.",
)
@click.option("--metric", metavar="NAME", help="The score to rank by, such as pnmi or abx.")
@common.jobs_option
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
@click.option("-o", "--output", type=common.OUTPUT, metavar="OUT.csv", help="Save the ranking.")
@click.option("--plot", type=common.OUTPUT, metavar="OUT.pdf", help="Draw it; also .svg or .png.")
@run_options
@common.overwrite_option
@common.yes_option
@common.json_option
def sweep(
    method: str,
    paths: tuple[str, ...],
    grid: tuple[str, ...],
    seeds: int | None,
    metric: str | None,
    jobs: int | None,
    scheduler: str | None,
    output: Path | None,
    plot: Path | None,
    overwrite: bool,
    yes: bool,
    as_json: bool,
    **flags: Any,
) -> None:
    """Try a grid of parameters and front ends, and rank them on validation data.

    The test part is never used. If it is interrupted, the same command goes on where it stopped.
    """
    from phonotope.base.outputs import FIGURE, RANKING, check_output, writing_output
    from phonotope.base.spreadsheet import write_sheet
    from phonotope.charts.figure import FORMATS, Style, save_figure
    from phonotope.data.sources import are_tables, example_notes
    from phonotope.experiments.grid import Sweep, default_seed_count, require_run_count
    from phonotope.experiments.reproduce import as_command
    from phonotope.experiments.sweep_ranking import ranked, verdict
    from phonotope.experiments.sweep_report import ranking_scene, ranking_table

    spec = spec_of(method, paths, flags)
    seeds = seeds or default_seed_count(spec)
    require_run_count(seeds)
    values = {key: text.split(",") for key, text in common.pairs(grid).items()}
    plan = Sweep(spec, values, range(spec.seed, spec.seed + seeds), metric)
    for path, kind, suffixes in ((output, RANKING, (".csv",)), (plot, FIGURE, FORMATS)):
        if path is not None:
            if path.suffix.lower() not in suffixes:
                offer = " or ".join(suffixes)
                raise InputError(f"{path.name} is to hold {kind.name}, so it must end in {offer}.")
            check_output(path, kind, inputs=inputs_of(*spec.paths), overwrite=overwrite)
    if plot is not None and not plan.grid:
        raise InputError("--plot needs a parameter that varies: add --grid KEY=A,B.")
    for features in [] if are_tables(spec.paths) else plan.front_ends():
        common.ensure_weights(features, yes)
    results = _run(plan, jobs, scheduler)
    notes = [f"{_name(result)} failed: {result.error}" for result in results if result.error]
    ranks = ranked(plan, results)
    if not ranks:
        raise InputError(notes[0] if notes else f"{method} gives no score to rank by.")
    notes += example_notes(spec.paths)
    table = ranking_table(plan, ranks)
    if output is not None:
        with writing_output(output, RANKING, overwrite=overwrite) as temporary:
            write_sheet(temporary, table)
    if plot is not None:
        save_figure(ranking_scene(plan, ranks), Style(width=_PLOT_WIDTH_MM), plot, overwrite)
    scores = next(result.scores for result in results if result.scores)
    if as_json:
        outcome = {
            "best": ranks[0].values,
            "ranking": list(map(asdict, ranks)),
            "verdict": verdict(ranks, results),
            "dataset": scores.dataset,
            "split": scores.split.description,
            "voices": scores.voices,
            "resumed": sum(result.resumed for result in results),
        }
        return common.show(outcome | {"notes": notes}, as_json)
    common.show_table(table)
    best = as_command(plan.spec_of(ranks[0].values, spec.seed))
    common.say(f"\nData: {scores.dataset}\nSplit: {scores.split.description}")
    common.say(verdict(ranks, results))
    common.say(f"To train the best and test it:\n  {best}")
    return common.warn(notes)


def _run(plan: "Sweep", jobs: int | None, scheduler: str | None) -> list["SweepResult"]:
    """All results, each printed on standard error as it arrives."""
    from tqdm import tqdm

    from phonotope.experiments.sweep import run_sweep
    from phonotope.experiments.sweep_ranking import ranking_metric

    results = []
    with common.progress() as report:
        for result in run_sweep(plan, jobs=jobs, scheduler=scheduler, report=report):
            results.append(result)
            # A metric that cannot rank these runs is refused here, before the rest are trained.
            if result.scores is not None and (metric := ranking_metric(plan, [result])):
                with tqdm.external_write_mode():
                    value = result.scores.metrics[metric.name]
                    click.echo(f"{_name(result)}: {metric.name} {value:.4g}", err=True)
    return results


def _name(result: "SweepResult") -> str:
    return common.value_text(result.values | {"seed": result.seed})
