"""Functions that run in workers. Each imports what it needs there, not in the window."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from phonotope.data.corpus import Corpus
from phonotope.data.frontend import Features
from phonotope.data.tables.table import TablePreview
from phonotope.errors import InputError
from phonotope.jobs.control import Control
from phonotope.model.model import Model
from phonotope.store import export


@dataclass(frozen=True, eq=False)
class Opened:
    """What the window needs to know of the data."""

    corpus: Corpus | None = None
    table: TablePreview | None = None
    speakers: Sequence[str] = ()
    classes: Sequence[str] = ()
    notes: Sequence[str] = ()
    fault: str = ""
    """Why a table cannot be used with its present roles."""


def open_data(
    control: Control, paths: Sequence[str], options: Mapping[str, Any], label: str | None
) -> Opened:
    from phonotope.data.sources import kind_of, open_source, preview_table

    is_table = Path(paths[0]).suffix.lower() not in (".lab", ".txt", ".phn", ".wrd", ".textgrid")
    is_table = (is_table or len(paths) == 1) and kind_of(paths[0]) == "table"
    table = preview_table(paths[0], options) if is_table else None
    try:
        data = open_source(paths, options, label=label, report=control.report)
    except InputError as error:
        if table is None:
            raise
        return Opened(table=table, fault=str(error))
    if not isinstance(data, Corpus):
        speakers, classes = (each.present() if each else () for each in (data.speaker, data.label))
        return Opened(None, table, speakers, classes, data.notes)
    label, names = label or data.label or "", set[str]()
    for each in data.recordings:
        names.update(
            each.tiers[label].labels if label in each.tiers else [each.tags.get(label, "")]
        )
    classes = tuple(data.speakers if label == "speaker" else sorted(names - {""}))
    return Opened(data, None, data.speakers, classes)


def fetch_weights(control: Control, features: Features, folder: Path | None) -> None:
    if weights := features.missing_weights():
        weights.fetch(control.report, folder)


def reporting(control: Control, target: str, *arguments: Any) -> Any:
    """Call the function that `target` names, with a Report as its last argument."""
    return resolve_name(target)(*arguments, control.report)


def plain(control: Control, work: Callable[..., Any], *arguments: Any) -> Any:
    return work(*arguments)


def streaming(control: Control, target: str, first: Any, settings: Mapping[str, Any]) -> None:
    """Give out each item of the generator that `target` names."""
    from joblib.externals.loky import get_reusable_executor

    try:
        with closing(resolve_name(target)(first, report=control.report, **settings)) as items:
            for item in items:
                control.give(item)
    finally:
        # joblib's own workers would otherwise idle on, and hold their copies of the data.
        get_reusable_executor(reuse=True).shutdown(kill_workers=True)


def export_model(control: Control, model: Model, path: Path, inputs: Sequence[Path]) -> None:
    """The dialog has asked about replacing the file."""
    export.export_model(model, path, inputs=inputs, overwrite=True)


def export_answers(
    control: Control, model: Model, sources: Mapping[str, Path], path: Path, inputs: Sequence[Path]
) -> None:

    analyses = {}
    for place, (name, source) in enumerate(sources.items()):
        control.report(place / len(sources), "Applying")
        found = model.analyse(source)
        # Only the answers are written, so the frames need not stay in memory.
        rows = found.rows if model.answer == "rows" else found.rows[:, :0].copy()
        analyses[name] = replace(found, rows=rows, posteriors=None)
    export.export_analyses(model, analyses, path, inputs=inputs, overwrite=True)
