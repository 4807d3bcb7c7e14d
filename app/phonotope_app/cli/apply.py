"""`phonotope apply`."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from phonotope import InputError
from phonotope_app.cli import common
from phonotope_app.cli.options import inputs_of

if TYPE_CHECKING:
    from phonotope.arrays import Report
    from phonotope.model.model import Model
    from phonotope.plugin.stage import Analysis


@click.command()
@click.argument("model")
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@click.option("-o", "--output", type=common.OUTPUT, metavar="OUT", help=".csv, .TextGrid or .txt.")
@click.option(
    "--each", metavar="SUFFIX", help="Write one such file for each recording, in the folder OUT."
)
@common.overwrite_option
@common.yes_option
@common.json_option
def apply(
    model: str,
    paths: tuple[str, ...],
    output: Path | None,
    each: str | None,
    overwrite: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Give the units, labels or language of recordings or tables.

    The format follows the extension of OUT. With no OUT, text is printed.
    """
    from phonotope.store.export import export_analyses
    from phonotope_plugins.exporters.frames import lines

    if each and output is None:
        raise InputError("--each needs a folder to write in: add -o FOLDER.")
    loaded, inputs = common.model_for_audio(model, yes), inputs_of(model, *paths)
    with common.progress() as report:
        analyses = _Analyses(loaded, paths, report)
        if output is None and as_json:
            result: dict[str, Any] = {
                "results": [_as_json(loaded, *pair) for pair in analyses.items()]
            }
        elif output is None:
            for line in lines(loaded, analyses):
                common.say(line)
        else:
            result = {"output": [str(output)]}
            if each:
                result = {"output": _write_each(analyses, output, each, inputs, overwrite)}
            else:
                export_analyses(loaded, analyses, output, inputs=inputs, overwrite=overwrite)
    if as_json:
        common.show(result | {"notes": analyses.notes}, as_json)
    else:
        common.warn(analyses.notes)


class _Analyses(Mapping[str, "Analysis"]):
    """Each source is analysed when it is asked for, so that a corpus needs no more than a file."""

    def __init__(self, model: "Model", paths: Sequence[str], report: "Report") -> None:
        from phonotope.data.corpus import Corpus
        from phonotope.data.sources import kind_of, open_source, resolve

        self.model, self._report, self._done = model, report, 0
        self.notes: list[str] = []
        self.files: dict[str, tuple[Path, str]] = {}
        """Each source's file, and the name for what is made from it."""
        for path in paths:
            file, kind = resolve(path), kind_of(path)
            if kind != ("speech" if model.features else "table"):
                takes = "speech" if model.features else "tables"
                raise InputError(f"The model takes {takes}, which {path} is not.")
            if not file.is_dir():
                self.files[path] = file, file.stem
                continue
            corpus = open_source([path], {}, report=report)
            assert isinstance(corpus, Corpus)
            self.notes += [f"{each.path} was left out: {each.cause}" for each in corpus.problems]
            for each in corpus.recordings:
                below = each.path.is_relative_to(corpus.root)
                name = Path(path, each.path.relative_to(corpus.root)) if below else each.path
                self.files[str(name)] = each.path, each.name

    def __len__(self) -> int:
        return len(self.files)

    def __iter__(self) -> Iterator[str]:
        return iter(self.files)

    def __getitem__(self, name: str) -> "Analysis":
        self._report(self._done / len(self), "Applying")
        self._done += 1
        analysis = self.model.analyse(self.files[name][0])
        self.notes += [note for note in analysis.notes if note not in self.notes]
        return analysis


def _write_each(
    analyses: _Analyses, folder: Path, suffix: str, inputs: list[Path], overwrite: bool
) -> list[str]:
    from phonotope.store.export import export_analyses, find_exporter
    from phonotope.system.outputs import ANSWERS, check_output

    suffix = "." + suffix.lstrip(".")
    find_exporter("analyses", Path("name" + suffix))
    targets = {name: folder / (stem + suffix) for name, (_, stem) in analyses.files.items()}
    if len({str(target).casefold() for target in targets.values()}) < len(targets):
        raise InputError("Two of the inputs have the same name. Give the folder that holds both.")
    for target in targets.values():
        target.parent.mkdir(parents=True, exist_ok=True)
        check_output(target, ANSWERS, inputs=inputs, overwrite=overwrite)
    for name, target in targets.items():
        export_analyses(analyses.model, {name: analyses[name]}, target, overwrite=overwrite)
    return [str(target) for target in targets.values()]


def _as_json(model: "Model", name: str, analysis: "Analysis") -> dict[str, Any]:
    from phonotope_plugins.exporters.frames import chances

    result: dict[str, Any] = {"source": name, "answer": model.answer_of(analysis)}
    if analysis.verdict is not None:
        return result | {"answer": analysis.verdict, "probabilities": chances(analysis)}
    for tier_name, tier in analysis.tiers.items():
        spans = zip(tier.starts, tier.ends, tier.labels, strict=True)
        result.setdefault("tiers", {})[tier_name] = list(spans)
    labels = None if analysis.labels is None else analysis.label_names()
    per_frame = {"times": analysis.times, "units": analysis.units, "labels": labels}
    return result | {key: values for key, values in per_frame.items() if values is not None}
