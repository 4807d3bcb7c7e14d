"""The layout of `project.json` in format version 3, and of a working folder's `state.json`.

A path is absolute, `example:NAME`, or `project:NAME` for a file inside the project.
"""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from phonotope.store.records import Comparison, Evaluation, SweepResult

VERSION = 3

PartName = Annotated[str, Meta(pattern=r"^parts/\w+\.npz\Z")]
Count = Annotated[int, Meta(ge=0)]


class SnapshotsEntry(Struct):
    part: PartName
    count: Count


class ModelEntry(Struct):
    part: PartName
    header: dict[str, Any]
    """A copy of the model file's, so that a project opens without reading its models."""


class SpecEntry(Struct):
    """A RunSpec. Its large values, which many runs have in common, are in `Manifest.shared`."""

    settings: dict[str, Any]
    inventory: str | None = None
    annotations: list[str] | None = None


class DatasetEntry(Struct, kw_only=True):
    id: str
    name: str
    paths: list[str]
    options: dict[str, Any]
    annotations: list[str] | None = None
    """The keys of its layers in `Manifest.shared`."""
    exported: list[str] | None = None
    label: str | None = None


class RunEntry(Struct, kw_only=True):
    id: str
    name: str
    note: str
    dataset: str | None
    spec: SpecEntry
    classes: tuple[str, ...]
    error: str
    model: ModelEntry | None = None
    preprocessing: Count = 0
    """How many of the model's first stages lead to the space of the snapshots."""
    history: SnapshotsEntry | None = None
    curves: SnapshotsEntry | None = None

    @property
    def parts(self) -> list[str]:
        return [stored.part for stored in (self.model, self.history, self.curves) if stored]


class SweepEntry(Struct, kw_only=True):
    id: str
    name: str
    dataset: str | None
    runs: tuple[str, ...]
    spec: SpecEntry
    grid: dict[str, list[Any]]
    seeds: tuple[int, ...]
    metric: str | None
    results: list[SweepResult]


class Manifest(Struct, kw_only=True):
    format: Literal["phonotope-project"] = "phonotope-project"
    version: int = VERSION
    stamp: str = ""
    """Differs with every save."""
    datasets: list[DatasetEntry]
    runs: list[RunEntry]
    evaluations: list[Evaluation] = []
    comparisons: list[Comparison] = []
    sweeps: list[SweepEntry] = []
    view: dict[str, Any] = {}
    sources: dict[str, dict[str, str]] = {}
    shared: dict[str, Any] = {}
    """Annotation layers and inventories of files, each once, under a digest of its content."""


class Contents(Struct, kw_only=True):
    """A project in brief: enough to tell which work is in it and not in another."""

    stamp: str | None = None
    ids: list[str] = []
    """Of all its runs."""
    runs: list[tuple[str, str, str]] = []
    """The model's part, the name and the note of each finished run."""
    files: dict[str, int] = {}
    """The size in bytes of each file inside the project."""
    annotations: list[str] = []
    results: list[str] = []
    choices: list[str] = []
    """The id of each dataset that has reader options, with a digest of those."""


class WorkingState(Struct, kw_only=True):
    manifest: dict[str, Any] | None = None
    """In the format version of the program that wrote it."""
    path: str | None = None
    """The project file, if there is one."""
    saved: Contents = field(default_factory=Contents)
    """What that file holds."""
