"""What a project keeps beside its runs: datasets, evaluations, comparisons and sweeps.

Records name one another by id. An id may outlive what it names, since a result stays true after
its run or dataset is removed from the project.
"""

import uuid
from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from pathlib import PureWindowsPath
from typing import Any

from phonotope.data.corpus.annotations import NO_ANNOTATIONS, Annotations
from phonotope.data.corpus.exported_work import TierKey, lost_work, remembered
from phonotope.data.corpus.recordings import Corpus
from phonotope.data.corpus.settling import settled
from phonotope.results import Scores
from phonotope.spec import RunSpec


def new_id() -> str:
    return uuid.uuid4().hex


def unique_dataset_name(paths: Sequence[str], taken: Container[str]) -> str:
    """The name of the first path, numbered if another dataset has it."""
    # A Windows path splits at both kinds of slash.
    first = PureWindowsPath(paths[0].removeprefix("example:").removeprefix("project:")).name
    name = wanted = (first or paths[0]) + (f" and {len(paths) - 1} more" if paths[1:] else "")
    count = 1
    while name in taken:
        count += 1
        name = f"{wanted} ({count})"
    return name


@dataclass(eq=False, kw_only=True)
class ProjectDataset:
    """Files that are opened together, how to read them, and the edits to their labels."""

    name: str
    paths: tuple[str, ...]
    options: dict[str, Any] = field(default_factory=dict)
    """The reader's options, as JSON values."""
    annotations: Annotations = NO_ANNOTATIONS
    exported: Annotations = NO_ANNOTATIONS
    """The work that its label files have taken over; see `data.corpus.exported_work`."""
    label: str | None = None
    """The tier or column that the user chose as the label; None for the data's default."""
    id: str = field(default_factory=new_id)

    def settle(self, files: Corpus) -> None:
        """Bring the annotations up to date with its files, as read without annotations."""
        self.exported = remembered(self.exported, self.annotations, files)
        self.annotations = settled(self.annotations, files)

    def lost_work(self, files: Corpus) -> list[TierKey]:
        """The tiers of which the files have lost exported work. Call `settle` first."""
        return lost_work(self.exported, self.annotations, files)


@dataclass(eq=False, kw_only=True)
class Evaluation:
    """The scores of one run on one dataset."""

    run: str
    dataset: str
    scores: Scores
    label_mapping: dict[str, str] = field(default_factory=dict)
    """From the dataset's labels to the model's classes, as the user edited it."""
    reading: str = ""
    """A digest of the dataset's paths, options and label when it was scored."""
    files: str = ""
    """A digest of what its files held then."""
    id: str = field(default_factory=new_id)


@dataclass(frozen=True)
class Trial:
    """One run of a comparison on one fold."""

    name: str
    fold: int
    split_key: str
    """Shared by the trials that had the same split."""
    scores: Scores | None = None
    """None if the run failed."""
    error: str = ""
    space_key: str = ""
    """Shared by the runs whose distances are in the same units."""


@dataclass(eq=False, kw_only=True)
class Comparison:
    """Runs that were trained again on the same split or folds."""

    runs: tuple[str, ...]
    dataset: str | None
    name: str = ""
    folds: int | None = None
    trials: list[Trial] = field(default_factory=list)
    id: str = field(default_factory=new_id)


@dataclass(frozen=True)
class SweepResult:
    """The scores on validation data of one point of a sweep, with one seed."""

    values: dict[str, Any]
    seed: int
    scores: Scores | None = None
    """None if the run failed."""
    error: str = ""
    resumed: bool = False
    """It was finished before an interruption."""
    space_key: str = ""
    """Shared by the runs whose distances are in the same units."""


@dataclass(eq=False, kw_only=True)
class SweepRecord:
    """A sweep and its results so far. The first four fields are those of `experiments.Sweep`."""

    spec: RunSpec
    grid: dict[str, list[Any]]
    seeds: tuple[int, ...] = (0,)
    metric: str | None = None
    dataset: str | None = None
    runs: tuple[str, ...] = ()
    """The runs that were trained from its ranking."""
    name: str = ""
    results: list[SweepResult] = field(default_factory=list)
    id: str = field(default_factory=new_id)
