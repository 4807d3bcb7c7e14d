"""Writes the tiers of a whole corpus as label files, through the overwrite guard."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from phonotope.base.arrays import Report, unreported
from phonotope.base.atomic import writing
from phonotope.base.outputs import ANNOTATIONS, OutputExistsError, check_output, writing_output
from phonotope.data.corpus.recordings import Corpus, Recording, Tier
from phonotope.errors import InputError
from phonotope.store.export import find_exporter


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
    added = _added_tiers(corpus)
    for done, (recording, path) in enumerate(zip(corpus.recordings, paths, strict=True)):
        report(done / len(paths), "Writing labels")
        with writing(path.parent):
            path.parent.mkdir(parents=True, exist_ok=True)
        with writing_output(path, ANNOTATIONS, overwrite=overwrite) as temporary:
            write(_with_every_tier(recording, added), temporary)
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


def _added_tiers(corpus: Corpus) -> dict[str, Tier]:
    """An empty tier for each that is in none of the user's files, with the model's last."""
    in_files = {each.key for recording in corpus.recordings for each in recording.file_tiers}
    origins = {
        name: tier.origin
        for recording in corpus.recordings
        for name, tier in recording.tiers.items()
        if tier.origin != "file" and name not in in_files
    }
    by_model = corpus.model_labels
    names = sorted(origins, key=lambda name: (name in by_model, name))
    return {name: Tier(np.empty(0), np.empty(0), (), origins[name]) for name in names}


def _with_every_tier(recording: Recording, added: dict[str, Tier]) -> Recording:
    """Praat's scripts find a tier by its number, so each file has the same ones in one order."""
    own = {name: tier for name, tier in recording.tiers.items() if name not in added}
    return replace(recording, tiers=own | {k: recording.tiers.get(k, added[k]) for k in added})


def _paths(corpus: Corpus, folder: Path, suffix: str) -> list[Path]:
    return [folder / f"{recording.name}{suffix}" for recording in corpus.recordings]
