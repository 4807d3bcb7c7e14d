"""Writes results in the format that a file's suffix names, through the overwrite guard."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from phonotope.base import registry
from phonotope.base.descriptors import Exporter
from phonotope.base.outputs import ANSWERS, EXPORTED_MODEL, EXPORTED_ROWS, writing_output
from phonotope.data.rows.dataset import Dataset
from phonotope.errors import InputError
from phonotope.model import archive as model_archive
from phonotope.model.model import Model
from phonotope.model.stage import Analysis


def exporters(writes: str) -> list[Exporter]:
    """The installed exporters of one kind; see `Exporter.writes`."""
    return [exporter for exporter in registry.every(Exporter) if exporter.writes == writes]


def holds_units(path: Path) -> bool:
    """Whether the suffix names a format that `experiments.units` writes."""
    return any(path.suffix.lower() in exporter.suffixes for exporter in exporters("units"))


def find_exporter(writes: str, path: Path) -> Exporter:
    """The exporter of that kind for the path's suffix, or an InputError that lists them."""
    for exporter in exporters(writes):
        if path.suffix.lower() in exporter.suffixes:
            return exporter
    # A user who asks for answers may mean units, which the same commands write.
    offered = [*exporters(writes), *(exporters("units") if writes == "analyses" else ())]
    offer = ", ".join(suffix for exporter in offered for suffix in exporter.suffixes)
    raise InputError(
        f"The format follows the end of the name, so {path.name} needs one of: {offer}."
    )


def export_model(
    model: Model,
    path: Path,
    *,
    from_audio: bool = False,
    data: Dataset | None = None,
    inputs: Iterable[str | Path] = (),
    overwrite: bool = False,
) -> list[Path]:
    """The files written. `data` goes into a second file, for a format that has one.

    With `from_audio`, the exported model includes its front end, and takes samples.
    """
    exporter = find_exporter("model_of_audio" if from_audio else "model", path)
    inputs = list(inputs)
    if path.suffix.lower() == ".npz":
        kind = model_archive.MODEL
    else:
        kind = EXPORTED_MODEL
    with writing_output(path, kind, inputs=inputs, overwrite=overwrite) as temporary:
        if data is None or not exporter.companion:
            exporter.load()(model, temporary)
            return [path]
        second = path.with_suffix(exporter.companion)
        with writing_output(second, EXPORTED_ROWS, inputs=inputs, overwrite=overwrite) as beside:
            exporter.load()(model, temporary, data, beside)
    return [path, second]


def export_analyses(
    model: Model,
    analyses: Mapping[str, Analysis],
    path: Path,
    *,
    inputs: Iterable[str | Path] = (),
    overwrite: bool = False,
) -> None:
    """Write a model's answers, given by the name of each recording or table."""
    write = find_exporter("analyses", path).load()
    with writing_output(path, ANSWERS, inputs=inputs, overwrite=overwrite) as temporary:
        write(model, analyses, temporary)
