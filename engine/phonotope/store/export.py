"""Writes results in the format that a file's suffix names, and never over something precious."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from phonotope.errors import InputError
from phonotope.model import modelfile
from phonotope.model.model import Model
from phonotope.plugin import registry
from phonotope.plugin.descriptors import Exporter
from phonotope.plugin.readers import suffixes
from phonotope.plugin.stage import Analysis
from phonotope.store.project import SUFFIX
from phonotope.system.atomic import replacing, require_writable


def exporters(writes: str) -> list[Exporter]:
    return [each for each in registry.every(Exporter) if each.writes == writes]


def find_exporter(writes: str, path: Path) -> Exporter:
    for exporter in exporters(writes):
        if path.suffix.lower() in exporter.suffixes:
            return exporter
    offer = ", ".join(suffix for each in exporters(writes) for suffix in each.suffixes)
    raise InputError(
        f"The format follows the end of the name, so {path.name} needs one of: {offer}."
    )


def export_model(model: Model, path: Path, *, inputs: Iterable[str | Path] = ()) -> None:
    write = find_exporter("model", path).load()
    check_output(path, inputs)
    with replacing(path) as temporary:
        write(model, temporary)


def export_analyses(
    model: Model, analyses: Mapping[str, Analysis], path: Path, *, inputs: Iterable[str | Path] = ()
) -> None:
    write = find_exporter("analyses", path).load()
    check_output(path, inputs)
    with replacing(path) as temporary:
        write(model, analyses, temporary)


def check_output(path: Path, inputs: Iterable[str | Path] = ()) -> None:
    """Refuse, before any long work, a path that cannot or must not be written."""
    check_not_input(path, inputs)
    if path.suffix.lower() == SUFFIX:
        raise InputError(f"{path} is the name of a project; choose another.")
    if path.suffix.lower() == ".npz":
        modelfile.require_replaceable(path)


def check_not_input(path: Path, inputs: Iterable[str | Path]) -> None:
    """Inputs include the recordings and labels in a folder, and the labels beside a file."""
    require_writable(path)
    if not path.exists():
        return
    target, speech = path.resolve(), suffixes("audio", "labels")
    for source in (Path(each).resolve() for each in inputs if Path(each).exists()):
        inside = any(folder.samefile(source) for folder in target.parents)
        beside = source.suffix.lower() in speech and target.with_suffix("") == source.with_suffix(
            ""
        )
        if target.samefile(source) or (target.suffix.lower() in speech and (inside or beside)):
            raise InputError(
                f"{path} is part of the input. It was not overwritten; choose another name."
            )
