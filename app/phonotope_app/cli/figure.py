"""`phonotope figure`."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from phonotope.errors import InputError
from phonotope_app.cli import common
from phonotope_app.cli.options import inputs_of

if TYPE_CHECKING:
    from phonotope.store.run import Run


@click.command()
@click.argument("source", metavar="MODEL_OR_PROJECT")
@click.argument("paths", nargs=-1, metavar="[DATA...]")
@click.option("-o", "--output", type=common.OUTPUT, metavar="OUT", help=".pdf, .svg, .png or .gif.")
@click.option("--view", metavar="NAME", help="Such as u-matrix. With no OUT, the names are listed.")
@click.option("--choose", multiple=True, metavar="KEY=VALUE", help="One of the view's controls.")
@click.option("--run", "name", metavar="NAME", help="Of a project; its last by default.")
@click.option("--width", metavar="MM", help="85 by default.")
@click.option("--font", metavar="POINTS", help="8 by default.")
@click.option("--dpi", metavar="N", help="300 by default.")
@click.option("--greyscale", is_flag=True)
@click.option("--caption", is_flag=True, help="Write the view's caption beneath.")
@common.overwrite_option
@common.json_option
def figure(
    source: str,
    paths: tuple[str, ...],
    output: Path | None,
    view: str | None,
    choose: tuple[str, ...],
    name: str | None,
    overwrite: bool,
    as_json: bool,
    **given: Any,
) -> None:
    """Draw a view of a model, or of a project's run.

    Views of rows need the DATA. A .gif shows the training, which only a project keeps.
    """
    from phonotope.charts.chart_input import ViewState
    from phonotope.charts.run_data import RunContext, RunData
    from phonotope.plugin.params import checked, declared
    from phonotope.system.outputs import FIGURE, check_output
    from phonotope_app.scenes import animation, catalogue
    from phonotope_app.scenes.curves import curve_scenes
    from phonotope_app.scenes.figure import ANIMATION, Style, save_figure

    given = {key: value for key, value in given.items() if value is not None}
    style, chart_options = (
        Style(**checked(declared(Style), given, "A figure")),
        common.pairs(choose),
    )
    with ExitStack() as stack:
        run, report = _run(stack, source, paths, name), stack.enter_context(common.progress())
        shown, view_state = (
            RunData(RunContext.of(run), report),
            ViewState(run.history[-1], final=True),
        )
        if paths and shown.data is None:
            raise InputError(shown.problem)
        charts = catalogue.by_name(shown, view_state)
        curves = {f"curve-{at + 1}": each for at, each in enumerate(curve_scenes(list(run.curves)))}
        names = [*charts, *curves]
        if output is None:
            return common.show({"views": names}, as_json)
        if (view := view or next(iter(names), "")) not in names:
            offer = f"There are: {', '.join(names) or 'none'}. {shown.problem}".strip()
            raise InputError(f"There is no view {view!r} here. {offer}")
        check_output(output, FIGURE, inputs=inputs_of(source, *paths), overwrite=overwrite)
        if view in curves:
            save_figure(curves[view], style, output, overwrite)
        else:
            drawn = catalogue.draw(shown, view_state, *charts[view], chart_options)
            _require_granted(chart_options, drawn.choices)
            if output.suffix.lower() == ANIMATION:
                animation.animate(
                    run, (*charts[view], chart_options), style, output, overwrite, report
                )
            else:
                save_figure(drawn.scene, style, output, overwrite)
    return common.show({"output": str(output), "view": view}, as_json)


def _run(stack: ExitStack, source: str, paths: Sequence[str], name: str | None) -> "Run":
    from dataclasses import replace

    from phonotope.charts.run_data import run_of_model
    from phonotope.data.sources import kind_of, open_model
    from phonotope.store.project import open_project

    if kind_of(source) != "project":
        return run_of_model(open_model(source), source, paths)
    project = stack.enter_context(closing(open_project(source, copy=True)))
    finished = [run for run in project.runs if run.model is not None]
    if not (runs := [run for run in finished if name in (None, run.name, run.id)]):
        offer = ", ".join(repr(run.name) for run in finished) or "none"
        raise InputError(f"{source} has no such finished run. Its runs: {offer}.")
    return replace(runs[-1], spec=replace(runs[-1].spec, paths=tuple(paths or runs[-1].spec.paths)))


def _require_granted(chart_options: dict[str, str], choices: Sequence[Any]) -> None:
    made = {choice.name: choice for choice in choices}
    for key, wish in chart_options.items():
        if key not in made:
            raise InputError(
                f"The view has no control {key!r}. It has: {', '.join(made) or 'none'}."
            )
        if str(made[key].value) != wish:
            offer = common.worded(list(made[key].options))
            raise InputError(f"{key} must be one of {offer}, not {wish!r}.")
