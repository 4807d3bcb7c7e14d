"""`phonotope figure`."""

from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from phonotope.errors import InputError
from phonotope_app.cli import common
from phonotope_app.cli.options import inputs_of, map_option, options_of, reader_options

if TYPE_CHECKING:
    from phonotope.charts.scene import Scene
    from phonotope.store.run import Run


@click.command()
@click.argument("source", metavar="MODEL_OR_PROJECT")
@click.argument("paths", nargs=-1, metavar="[DATA...]")
@click.option(
    "-o", "--output", type=common.OUTPUT, metavar="OUT", help=".pdf, .svg, .png, .gif or .csv."
)
@click.option(
    "--view", metavar="NAME", help="The chart, such as u-matrix. With no OUT, the names are listed."
)
@click.option("--choose", multiple=True, metavar="KEY=VALUE", help="One of the view's controls.")
@click.option("--run", "name", metavar="NAME", help="Which run of a project; the last by default.")
@click.option("--width", metavar="MM", help="The figure's width; 85 by default.")
@click.option("--font", metavar="POINTS", help="The size of its text; 8 by default.")
@click.option("--dpi", metavar="N", help="For .png and .gif; 300 by default.")
@click.option("--greyscale", is_flag=True, help="Use no colour.")
@click.option("--caption", is_flag=True, help="Write the view's caption beneath.")
@reader_options
@map_option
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
    label: str | None,
    options: Any,
    roles: Any,
    label_mapping: dict[str, str] | None,
    **flags: Any,
) -> None:
    """Draw a view of a model, or of a project's run.

    Views of rows need the DATA, and views of scores are then of that data. A .gif shows the
    training, which only a project keeps. A .csv has the numbers of a chart of vowels or contours.
    """
    from phonotope.base.outputs import FIGURE, check_output
    from phonotope.base.params import checked, declared
    from phonotope.charts import catalogue
    from phonotope.charts.chart_input import ViewState
    from phonotope.charts.curves import run_curves
    from phonotope.charts.figure import ANIMATION, Style, save_figure
    from phonotope.charts.run_data import RunData
    from phonotope.data.sources import source_notes
    from phonotope.evaluation.evaluate import evaluate
    from phonotope_app.scenes import animation

    flags = {key: value for key, value in flags.items() if value is not None}
    style = Style(**checked(declared(Style), flags, "A figure"))
    chart_options = common.pairs(choose)
    with ExitStack() as stack:
        run = _run(stack, source, name)
        report = stack.enter_context(common.progress())
        shown_run = run.for_views()
        view_state = ViewState(run.history[-1], final=True)
        if paths:
            assert run.model is not None
            reading = options_of(options, roles)
            scores = None
            if label_mapping:
                scores = evaluate(
                    run.model, paths, label=label, options=reading, label_mapping=label_mapping
                )
            shown_run = shown_run.on_other_data(paths, reading, label, scores)
        elif label or options or roles or label_mapping:
            raise InputError("Options for reading data need the DATA.")
        shown = RunData(shown_run, report)
        notes = []
        if paths:
            if shown.data is None:
                raise InputError(shown.problem)
            notes = source_notes(shown.data)
        curves = {f"curve-{number}": scene for number, scene in enumerate(run_curves(run), 1)}
        if output is None:
            return common.show({"views": [*catalogue.by_name(shown, view_state), *curves]}, as_json)
        check_output(output, FIGURE, inputs=inputs_of(source, *paths), overwrite=overwrite)
        if view is None and not catalogue.by_name(shown, view_state):
            view = next(iter(curves), None)
        if view in curves:
            save_figure(curves[view], style, output, overwrite)
        else:
            chart = catalogue.NamedChart.find(shown, view_state, view, chart_options, list(curves))
            view = chart.name
            if output.suffix.lower() == ANIMATION:
                run.spec = shown_run.spec
                chosen = chart.tab, chart.title, chart.choices
                animation.animate(run, chosen, style, output, overwrite, report)
            elif output.suffix.lower() == ".csv":
                _save_table(chart.scene, output, overwrite)
            else:
                save_figure(chart.scene, style, output, overwrite)
    return common.show({"output": str(output), "view": view, "notes": notes}, as_json)


def _save_table(scene: "Scene", path: Path, overwrite: bool) -> None:
    from phonotope.base.outputs import FIGURE, writing_output
    from phonotope.base.spreadsheet import write_sheet

    if not scene.table:
        raise InputError(f"This view has no table. {scene.message}".strip())
    with writing_output(path, FIGURE, overwrite=overwrite) as temporary:
        write_sheet(temporary, scene.table)


def _run(stack: ExitStack, source: str, name: str | None) -> "Run":
    from phonotope.data.sources import kind_of
    from phonotope.model.loading import open_model
    from phonotope.store.project import open_project
    from phonotope.store.run import run_of_model

    if kind_of(source) != "project":
        return run_of_model(open_model(source), source)
    project = stack.enter_context(closing(open_project(source, copy=True)))
    finished = [run for run in project.runs if run.model is not None]
    runs = [run for run in finished if name in (None, run.name, run.id)]
    if not runs:
        offer = ", ".join(repr(run.name) for run in finished) or "none"
        raise InputError(f"{source} has no such finished run. Its runs: {offer}.")
    return runs[-1]
