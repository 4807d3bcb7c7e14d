"""Functions that run in workers. Each imports what it needs there, not in the window."""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from phonotope.data.corpus import Corpus
from phonotope.data.frontend import Features
from phonotope.data.sources import EXAMPLE
from phonotope.data.tables.table import TablePreview
from phonotope.errors import InputError
from phonotope.jobs.control import Control
from phonotope.model.model import Model
from phonotope.plugin import Example, registry
from phonotope.results import Scores
from phonotope.spec import RunSpec
from phonotope.store.records import ProjectDataset


@dataclass(frozen=True, eq=False)
class Opened:
    """What the window needs to know of the data."""

    corpus: Corpus | None = None
    table: TablePreview | None = None
    speakers: Sequence[str] = ()
    classes: Sequence[str] = ()
    label_choices: Sequence[str] = ()
    """Of speech: the tiers, tags and speaker attributes that can be the label."""
    notes: Sequence[str] = ()
    fault: str = ""
    """Why the files cannot be used as they are."""


def warm_up(control: Control, method: str) -> None:
    """Import the method, and compile its kernels by training it on a small bundled table."""
    from phonotope.jobs import training
    from phonotope.training.runner import Runner

    training.warm_up(control, method)
    tables = (each for each in registry.every(Example) if each.holds == "table")
    if example := next((each for each in tables if each.run.get("method") == method), None):
        runner = Runner(RunSpec(method=method, paths=(EXAMPLE + example.name,)))
        deque(runner.steps(), maxlen=0)
        runner.model()


def open_data(
    control: Control, paths: Sequence[str], options: Mapping[str, Any], label: str | None
) -> Opened:
    from phonotope.data.columns import column_names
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
        return Opened(table=table, speakers=speakers, classes=classes, notes=data.notes)
    label, names = label or data.label or "", set[str]()
    for each in data.recordings:
        names.update(
            each.tiers[label].labels if label in each.tiers else [each.tags.get(label, "")]
        )
    names.update(own.get(label, "") for own in data.speaker_attributes.values())
    classes = tuple(data.speakers if label == "speaker" else sorted(names - {""}))
    return Opened(data, None, data.speakers, classes, column_names(data), data.notes)


def score(
    control: Control, model: Model, dataset: ProjectDataset, mapping: Mapping[str, str]
) -> Scores:
    from phonotope.evaluation.evaluate import evaluate

    control.watch_compiler()
    return evaluate(
        model,
        dataset.paths,
        label=dataset.label,
        options=dataset.options,
        label_mapping=mapping,
        name=dataset.name,
        report=control.report,
    )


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
