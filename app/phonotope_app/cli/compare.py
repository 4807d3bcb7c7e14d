"""`phonotope compare`."""

from dataclasses import asdict
from typing import Any

import click

from phonotope import InputError
from phonotope_app.cli import common
from phonotope_app.cli.options import prepare, run_options, spec_of

_KEYS = ("name", "metric", "value", "interval", "over", "parts", "split", "dataset", "per")


@click.command()
@click.argument("paths", nargs=-1, metavar="PATH...")
@click.option(
    "-m",
    "--method",
    "entries",
    multiple=True,
    required=True,
    metavar='"METHOD [KEY=VALUE]..."',
    help="A method with its own parameters, preset= and features=. Repeatable.",
)
@click.option("--folds", type=click.IntRange(2), metavar="K", help="Cross-validate in K folds.")
@click.option("--no-baselines", is_flag=True, help="Leave out k-NN and the commonest class.")
@click.option("--metric", metavar="NAME", help="The score to compare, such as pnmi.")
@common.jobs_option
@run_options
@common.yes_option
@common.json_option
def compare(
    paths: tuple[str, ...],
    entries: tuple[str, ...],
    folds: int | None,
    no_baselines: bool,
    metric: str | None,
    jobs: int | None,
    yes: bool,
    as_json: bool,
    **flags: Any,
) -> None:
    """Train methods on the same split or folds, and test their differences.

    If it is interrupted, the same command goes on where it stopped.
    """
    from phonotope.data.sources import example_notes
    from phonotope.experiments import compare as comparison
    from phonotope.experiments import ranking

    specs = {}
    for entry in entries:
        method, *settings = entry.split() or [""]
        overrides = common.pairs(settings)
        features = overrides.pop("features", flags["features"])
        params = [*flags["params"], *(f"{key}={value}" for key, value in overrides.items())]
        specs[entry] = spec_of(method, paths, flags | {"features": features, "params": params})
        prepare(specs[entry], yes)
    with common.progress() as report:
        done = list(
            comparison.compare(
                specs, folds=folds, baselines=not no_baselines, jobs=jobs, report=report
            )
        )
    notes = [f"{trial.name} failed: {trial.error}" for trial in done if trial.error]
    summaries = ranking.summarise(done, metric)
    if not summaries:
        raise InputError(notes[0] if notes else "These methods give no score to compare.")
    if metric is not None and all(summary.metric != metric for summary in summaries):
        offer = dict.fromkeys(
            name for trial in done if trial.scores for name in trial.scores.metrics
        )
        notes.append(f"No run has a score {metric!r}. They have: {', '.join(offer)}.")
    notes += [*ranking.incomparable(summaries), *example_notes(paths)]
    differences = ranking.against_best(summaries)
    if as_json:
        rows = [{key: getattr(summary, key) for key in _KEYS} for summary in summaries]
        summary_fields = {
            "results": rows,
            "differences": list(map(asdict, differences)),
            "notes": notes,
        }
        return common.show(summary_fields, as_json)
    cells = [
        (
            summary.name,
            summary.metric,
            summary.value,
            " to ".join(map(common.value_text, summary.interval or ())),
        )
        for summary in summaries
    ]
    common.show_table([("run", "measure", "value", "95% interval"), *cells])
    common.say(f"\nData: {summaries[0].dataset}\nSplit: {summaries[0].split}")
    for difference in differences:
        common.say(str(difference))
    return common.warn(notes)
