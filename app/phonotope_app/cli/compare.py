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
    **given: Any,
) -> None:
    """Train methods on the same split or folds, and test their differences.

    If it is interrupted, the same command goes on where it stopped.
    """
    from phonotope.experiments import compare as comparison
    from phonotope.experiments import ranking

    specs = {}
    for entry in entries:
        method, *settings = entry.split() or [""]
        overrides = common.pairs(settings)
        features = overrides.pop("features", given["features"])
        params = [*given["params"], *(f"{key}={value}" for key, value in overrides.items())]
        specs[entry] = spec_of(method, paths, given | {"features": features, "params": params})
        prepare(specs[entry], yes)
    with common.progress() as report:
        done = list(
            comparison.compare(
                specs, folds=folds, baselines=not no_baselines, jobs=jobs, report=report
            )
        )
    notes = [f"{trial.name} failed: {trial.error}" for trial in done if trial.error]
    if not (summaries := ranking.summarise(done, metric)):
        raise InputError(notes[0] if notes else "These methods give no score to compare.")
    if metric is not None and all(each.metric != metric for each in summaries):
        offer = dict.fromkeys(name for each in done if each.scores for name in each.scores.metrics)
        notes.append(f"No run has a score {metric!r}. They have: {', '.join(offer)}.")
    notes += ranking.incomparable(summaries)
    differences = ranking.against_best(summaries)
    if as_json:
        rows = [{key: getattr(each, key) for key in _KEYS} for each in summaries]
        found = {"results": rows, "differences": list(map(asdict, differences)), "notes": notes}
        return common.show(found, as_json)
    cells = [
        (
            each.name,
            each.metric,
            each.value,
            " to ".join(map(common.value_text, each.interval or ())),
        )
        for each in summaries
    ]
    common.show_table([("run", "measure", "value", "95% interval"), *cells])
    common.say(f"\nData: {summaries[0].dataset}\nSplit: {summaries[0].split}")
    for difference in differences:
        common.say(str(difference))
    return common.warn(notes)
