"""`phonotope apply`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from phonotope import InputError
from phonotope_app.cli import common
from phonotope_app.cli.options import inputs_of, map_option, options_of, reader_options

if TYPE_CHECKING:
    from phonotope.evaluation.file_analyses import FileAnalyses
    from phonotope.model.model import Model
    from phonotope.model.stage import Analysis


@click.command()
@click.argument("model")
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@click.option(
    "-o",
    "--output",
    type=common.OUTPUT,
    metavar="OUT",
    help=".csv, .TextGrid or .txt; for units also .jsonl, or .km for fairseq.",
)
@click.option(
    "--each", metavar="SUFFIX", help="Write one such file for each recording, in the folder OUT."
)
@click.option("--dedupe", is_flag=True, help="In .jsonl or .km, write a run of one unit once.")
@click.option(
    "--phone-sized", is_flag=True, help="Give one unit to each phone-sized span, not to each frame."
)
@click.option("--scheduler", metavar="ADDRESS", help="Make .jsonl or .km on this Dask cluster.")
@reader_options
@map_option
@common.overwrite_option
@common.yes_option
@common.json_option
def apply(
    model: str,
    paths: tuple[str, ...],
    output: Path | None,
    each: str | None,
    dedupe: bool,
    phone_sized: bool,
    scheduler: str | None,
    overwrite: bool,
    as_json: bool,
    **given: Any,
) -> None:
    """Give the units, labels or language of recordings or tables.

    The format follows the extension of OUT. With no OUT, text is printed. If writing units as
    .jsonl or .km is interrupted, the same command goes on where it stopped.
    """
    from phonotope.evaluation.answer_table import answer_lines
    from phonotope.evaluation.file_analyses import FileAnalyses
    from phonotope.store.export import export_analyses, holds_units

    if each and output is None:
        raise InputError("--each needs a folder to write in: add -o FOLDER.")
    as_units = output is not None and not each and holds_units(output)
    if (dedupe or scheduler) and not as_units:
        raise InputError("--dedupe and --scheduler apply to units: add -o OUT.jsonl or -o OUT.km.")
    if phone_sized and as_units:
        raise InputError("--phone-sized applies to .TextGrid, .csv and text, not to .jsonl or .km.")
    if each and holds_units(Path("name." + each.lstrip("."))):
        raise InputError(f"One {each} file holds all recordings, so leave out --each.")
    loaded, inputs = common.model_for_audio(model, given["yes"]), inputs_of(model, *paths)
    result: dict[str, Any] = {}
    with common.progress() as report:
        answers = FileAnalyses(
            loaded,
            paths,
            options=options_of(given["options"], given["roles"]),
            label=given["label"],
            label_mapping=given["label_mapping"],
            phone_sized=phone_sized,
            report=report,
        )
        if output is None and as_json:
            result["results"] = [_as_json(loaded, *pair) for pair in answers.items()]
        elif output is None:
            for line in answer_lines(loaded, answers):
                common.say(line)
        elif as_units:
            from phonotope.experiments.units import export_units

            how: dict[str, Any] = {"dedupe": dedupe, "scheduler": scheduler, "overwrite": overwrite}
            done = export_units(answers, output, inputs=inputs, report=report, **how)
            result |= {"output": list(map(str, done.files)), "resumed": done.resumed}
        elif each:
            result["output"] = _write_each(answers, output, each, inputs, overwrite)
        else:
            export_analyses(loaded, answers, output, inputs=inputs, overwrite=overwrite)
            result["output"] = [str(output)]
    if as_json:
        common.show(result | {"notes": answers.notes}, as_json)
    else:
        common.warn(answers.notes)


def _write_each(
    answers: "FileAnalyses", folder: Path, suffix: str, inputs: list[Path], overwrite: bool
) -> list[str]:
    """Nothing is written unless all of the files may be."""
    from phonotope.base.outputs import ANSWERS, check_outputs
    from phonotope.store.export import export_analyses, find_exporter

    suffix = "." + suffix.lstrip(".")
    find_exporter("analyses", Path("name" + suffix))
    targets = {name: folder / (source.stem + suffix) for name, source in answers.files.items()}
    if len({str(target).casefold() for target in targets.values()}) < len(targets):
        raise InputError("Two of the inputs have the same name. Give the folder that holds both.")
    for target in targets.values():
        target.parent.mkdir(parents=True, exist_ok=True)
    check_outputs(targets.values(), ANSWERS, inputs=inputs, overwrite=overwrite)
    written = []
    for name, analysis in answers.items():
        export_analyses(answers.model, {name: analysis}, targets[name], overwrite=overwrite)
        written.append(str(targets[name]))
    return written


def _as_json(model: "Model", name: str, analysis: "Analysis") -> dict[str, Any]:
    from phonotope.evaluation.answer_table import probabilities

    result: dict[str, Any] = {"source": name, "answer": model.answer_of(analysis)}
    for tier_name, tier in analysis.tiers.items():
        spans = zip(tier.starts, tier.ends, tier.labels, strict=True)
        result.setdefault("tiers", {})[tier_name] = list(spans)
    if analysis.verdict is not None:
        return result | {"answer": analysis.verdict, "probabilities": probabilities(analysis)}
    labels = None if analysis.labels is None else analysis.label_names()
    per_row = {"times": analysis.times, "units": analysis.units, "labels": labels}
    if "rejected" in analysis.extra:
        per_row["distances"] = analysis.distances
    return result | {key: values for key, values in per_row.items() if values is not None}
