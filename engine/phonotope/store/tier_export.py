"""Writes the tiers of a whole corpus as label files, through the overwrite guard."""

from dataclasses import replace
from pathlib import Path

from phonotope.arrays import Report, unreported
from phonotope.data.corpus import Corpus
from phonotope.errors import InputError
from phonotope.store.export import find_exporter
from phonotope.system.atomic import writing
from phonotope.system.outputs import ANNOTATIONS, OutputExistsError, check_output, writing_output


def export_tiers(
    corpus: Corpus,
    folder: Path,
    suffix: str = ".TextGrid",
    *,
    overwrite: bool = False,
    report: Report = unreported,
) -> list[Path]:
    """Write a file for each recording into `folder`, in the corpus's layout, and return the paths.

    `suffix` chooses the format: ".TextGrid" or ".eaf". If any file would replace one of the user's
    and `overwrite` is not set, nothing is written.
    """
    if not any(each.tiers for each in corpus.recordings):
        raise InputError("The recordings have no tiers to export.")
    write = find_exporter("tiers", Path(f"labels{suffix}")).load()
    paths = _paths(corpus, folder, suffix)
    for path in filter(Path.exists, paths):
        check_output(path, ANNOTATIONS, overwrite=overwrite)
    for done, (recording, path) in enumerate(zip(corpus.recordings, paths, strict=True)):
        report(done / len(paths), "Writing labels")
        with writing(path.parent):
            path.parent.mkdir(parents=True, exist_ok=True)
        with writing_output(path, ANNOTATIONS, overwrite=overwrite) as temporary:
            own_first = sorted(recording.tiers.items(), key=lambda item: item[1].origin == "model")
            write(replace(recording, tiers=dict(own_first)), temporary)
    return paths


def protected_files(corpus: Corpus, folder: Path, suffix: str) -> list[Path]:
    """The files that `export_tiers` replaces only with `overwrite`."""
    found = []
    for path in filter(Path.exists, _paths(corpus, folder, suffix)):
        try:
            check_output(path, ANNOTATIONS)
        except OutputExistsError:
            found.append(path)
    return found


def _paths(corpus: Corpus, folder: Path, suffix: str) -> list[Path]:
    return [folder / f"{recording.name}{suffix}" for recording in corpus.recordings]
