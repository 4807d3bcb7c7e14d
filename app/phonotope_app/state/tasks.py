"""Functions that run in workers. Each imports what it needs there, not in the window."""

import hashlib
from collections import deque
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from phonotope.base import registry
from phonotope.base.descriptors import Example
from phonotope.data.corpus import inventory
from phonotope.data.corpus.overlay import annotated
from phonotope.data.corpus.recordings import Corpus
from phonotope.data.corpus.settling import name_as_read, settled
from phonotope.data.frontend import Features
from phonotope.data.rows.columns import SPEAKER, column_names
from phonotope.data.rows.dataset import BROAD_CLASS
from phonotope.data.rows.segments import BY_EAR
from phonotope.data.sources import EXAMPLE
from phonotope.data.tables.table import TablePreview
from phonotope.errors import InputError
from phonotope.jobs.control import JobControl
from phonotope.model.model import Model
from phonotope.phonetics.phones import BROAD_CLASSES
from phonotope.results import Scores
from phonotope.spec import RunSpec
from phonotope.store.records import ProjectDataset

_MAX_GROUPS = 12


@dataclass(frozen=True, eq=False)
class DataSummary:
    """What the window needs to know of the data."""

    corpus: Corpus | None = None
    table: TablePreview | None = None
    speakers: Sequence[str] = ()
    classes: Sequence[str] = ()
    label_choices: Sequence[str] = ()
    """Of speech: the tiers, tags and speaker attributes that can be the label."""
    groups: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The named columns that have few values, with those. A run can be kept to any of them."""
    speaker_attributes: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """For each speaker, values by attribute; of a table, only those that the user has added."""
    vowel_tier: str | None = None
    """The tier that tells the most vowels apart, if there are phones with vowels among them."""
    notes: Sequence[str] = ()
    fault: str = ""
    """Why the files cannot be used as they are."""
    files: Corpus | None = None
    """`corpus` without its annotations, on which an edit is laid without reading again."""
    digest: str = ""
    """Of the sound and labels, or the tables, as the files have them."""

    def offers_same(self, other: "DataSummary") -> bool:
        """Whether both give the same choices of labels, speakers and groups."""

        def choices(opened: "DataSummary") -> tuple[object, ...]:
            corpus = opened.corpus
            labels = corpus and (corpus.label, corpus.model_labels), opened.label_choices
            return labels, opened.classes, opened.speakers, opened.groups, opened.vowel_tier

        return choices(self) == choices(other)


def warm_up(control: JobControl, method: str) -> None:
    """Compile the kernels of the usual front end, and of the method on a small bundled table."""
    from phonotope.jobs import training
    from phonotope.training.runner import Runner

    training.warm_up(control, method)
    front_end = Features("mfcc").build()
    front_end.frames(np.zeros(front_end.rate, np.float32))
    tables = (example for example in registry.every(Example) if example.holds == "table")
    if example := next(
        (example for example in tables if example.run.get("method") == method), None
    ):
        runner = Runner(RunSpec(method=method, paths=(EXAMPLE + example.name,)))
        deque(runner.steps(), maxlen=0)
        runner.model()


def open_data(control: JobControl, dataset: ProjectDataset) -> DataSummary:
    from phonotope.data.sources import kind_of, open_dataset, preview_table, resolve
    from phonotope.data.tables.speaker_attributes import speaker_attributes

    paths = dataset.paths
    options = dataset.options
    label = dataset.label
    is_table = Path(paths[0]).suffix.lower() not in (".lab", ".txt", ".phn", ".wrd", ".textgrid")
    is_table = (is_table or len(paths) == 1) and kind_of(paths[0]) == "table"
    table = preview_table(paths[0], options) if is_table else None
    try:
        data = open_dataset(paths, options, label=label if table else None, report=control.report)
    except InputError as error:
        if table is None:
            raise
        return DataSummary(table=table, fault=str(error))
    if data.corpus is None:
        speakers, classes = (
            column.present() if column else () for column in (data.speaker, data.label)
        )
        others = (name for name in data.columns if name not in (SPEAKER, data.label_name))
        groups = _few({name: data.columns[name].names for name in others})
        added = speaker_attributes(options, speakers, resolve(paths[0]).parent)[0]
        digest = _digest(inventory.of_tables([resolve(path) for path in paths]))
        return DataSummary(
            None, table, speakers, classes, (), groups, added, notes=data.notes, digest=digest
        )
    files = data.corpus
    corpus = annotated(files, settled(dataset.annotations, files))
    if label is not None and label not in column_names(corpus):
        # Its tier may have been renamed in Praat, which must not keep the dataset from opening.
        label = name_as_read(files, label)
    opened = opened_corpus(files, corpus, label)
    return replace(opened, digest=_digest(inventory.of_corpus(files, label or files.label)))


def _digest(files: inventory.Inventory) -> str:
    return hashlib.sha256(" ".join(files.values()).encode()).hexdigest()[:16]


def opened_corpus(files: Corpus, data: Corpus, label: str | None) -> DataSummary:
    """`data` is `files` with its annotations. This is quick enough for the window itself."""
    label = label or data.label or ""
    names = set[str]()
    for recording in data.recordings:
        names.update(
            recording.tiers[label].labels
            if label in recording.tiers
            else [recording.tags.get(label, "")]
        )
    names.update(attributes.get(label, "") for attributes in data.speaker_attributes.values())
    classes = tuple(data.speakers if label == "speaker" else sorted(names - {""}))
    phone_tiers = _phone_tiers(data)
    values = {BROAD_CLASS: set(phone_tiers.get("phones", {}).values())}
    for attributes in data.speaker_attributes.values():
        for name, value in attributes.items():
            values.setdefault(name, set()).add(value)
    vowels = {
        name: [*classes_of.values()].count("vowel") for name, classes_of in phone_tiers.items()
    }
    vowel_tier = None
    if vowels.get("phones"):
        vowel_tier = max(vowels, key=vowels.__getitem__)
    is_tier = any(label in recording.tiers for recording in data.recordings)
    if not vowels and is_tier and label != BY_EAR:
        vowel_tier = label if data.phone_inventory(label).vowels else None
    groups = _few(values) | ({BROAD_CLASS: _by_broad_class(values[BROAD_CLASS])} if vowels else {})
    return DataSummary(
        corpus=data,
        speakers=data.speakers,
        classes=classes,
        label_choices=column_names(data),
        groups=groups,
        speaker_attributes=data.speaker_attributes,
        vowel_tier=vowel_tier,
        notes=data.notes,
        files=files,
    )


def _few(values: Mapping[str, Collection[str]]) -> dict[str, Sequence[str]]:
    named = {name: sorted(filter(None, members)) for name, members in values.items()}
    return {name: members for name, members in named.items() if 1 < len(members) <= _MAX_GROUPS}


def _by_broad_class(present: Collection[str]) -> list[str]:
    return [broad_class for broad_class in BROAD_CLASSES if broad_class in present]


def _phone_tiers(corpus: Corpus) -> dict[str, dict[str, str]]:
    """For "phones" and its variants, such as TIMIT's "phones-61": each label's broad class."""
    names = {name for recording in corpus.recordings for name in recording.tiers}
    return {
        name: corpus.phone_inventory(name).broad_classes
        for name in sorted(names)
        if name.partition("-")[0] == "phones"
    }


def score(
    control: JobControl, model: Model, dataset: ProjectDataset, mapping: Mapping[str, str]
) -> tuple[Scores, str]:
    """The scores, and the `DataSummary.digest` of the files that they are about."""
    from phonotope.evaluation.evaluate import evaluate

    control.watch_compiler()
    digest = open_data(control, dataset).digest
    scores = evaluate(
        model,
        dataset.paths,
        label=dataset.label,
        options=dataset.options,
        annotations=dataset.annotations,
        label_mapping=mapping,
        name=dataset.name,
        report=control.report,
    )
    return scores, digest


def fetch_weights(control: JobControl, features: Features, folder: Path | None) -> None:
    weights = features.missing_weights()
    if weights:
        weights.fetch(control.report, folder)


def reporting(control: JobControl, target: str, *arguments: Any) -> Any:
    """Call the function that `target` names, with a Report as its last argument."""
    return resolve_name(target)(*arguments, control.report)


def plain(control: JobControl, work: Callable[..., Any], *arguments: Any) -> Any:
    return work(*arguments)


def streaming(control: JobControl, target: str, first: Any, settings: Mapping[str, Any]) -> None:
    """Give out each item of the generator that `target` names."""
    from joblib.externals.loky import get_reusable_executor

    try:
        with closing(resolve_name(target)(first, report=control.report, **settings)) as items:
            for item in items:
                control.send_partial(item)
    finally:
        # joblib's own workers would otherwise idle on, and hold their copies of the data.
        get_reusable_executor(reuse=True).shutdown(kill_workers=True)
