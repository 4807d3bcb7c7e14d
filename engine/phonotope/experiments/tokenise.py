"""Turns a corpus into sequences of units, here or on a cluster, and goes on after a crash."""

import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import joblib
import numpy as np

from phonotope.arrays import Array, Floats, Ints, Report, unreported
from phonotope.data.corpus import Recording
from phonotope.data.extraction import CachedFrames
from phonotope.errors import InputError
from phonotope.evaluation.answers import DatasetAnswers
from phonotope.experiments import cluster
from phonotope.experiments.journal import Journal
from phonotope.kernels.threads import in_parallel, single_blas
from phonotope.model.model import Model
from phonotope.plugin.stage import Analysis
from phonotope.plugin.units import UnitSequence
from phonotope.store.export import find_exporter
from phonotope.system.outputs import UNITS, writing_output
from phonotope.system.version import __version__

Outcome = Ints | str
"""A recording's (frames, codebooks) codes, or why it has none."""

_BATCH_SECONDS, _BATCH_RECORDINGS = 300, 64


@dataclass(frozen=True)
class Tokenised:
    files: list[Path]
    resumed: int
    """How many recordings were finished before an interruption."""


def export_units(
    answers: DatasetAnswers,
    path: Path,
    *,
    dedupe: bool = False,
    scheduler: str | None = None,
    inputs: Iterable[str | Path] = (),
    overwrite: bool = False,
    report: Report = unreported,
) -> Tokenised:
    """Write the units of every source, in the format that the suffix of `path` names.

    With `dedupe`, a run of one unit is written once. A recording that cannot be read is left out,
    and named in `answers.notes`.
    """
    exporter, model, inputs = find_exporter("units", path), answers.model, list(inputs)
    if model.prototypes is None and model.answer != "units":
        raise _no_units()
    recordings = [each.recording for each in answers.sources.values() if each.recording]
    rows = model.row_settings
    by_recording = bool(recordings) and (rows.per, rows.normalise) == ("frame", "none")
    if scheduler is not None and not by_recording:
        raise InputError(
            "A cluster tokenises speech frame by frame, without normalising by speaker. "
            "Leave out the scheduler."
        )
    files = [path, *([path.with_suffix(exporter.companion)] if exporter.companion else [])]
    facts = __version__, os.path.realpath(path), model.header(), model.arrays()
    journal, resumed = Journal("units", str(joblib.hash(facts, "sha1"))), 0
    with ExitStack() as stack:
        temporaries = [
            stack.enter_context(writing_output(each, UNITS, inputs=inputs, overwrite=overwrite))
            for each in files
        ]
        codes: Iterator[tuple[str, Ints]]
        if by_recording:
            resumed = sum(_key(each) in journal for each in recordings)
            failures = _fill_journal(journal, model, recordings, scheduler, report)
            codes = _from_journal(answers, journal, failures)
        else:
            # Pooled or normalised rows have already been through the feature cache.
            codes = ((name, _codes_of(analysis)) for name, analysis in answers.items())
        sequences = (
            UnitSequence.of(name, source_codes, answers.sources[name].recording, dedupe=dedupe)
            for name, source_codes in codes
        )
        exporter.load()(sequences, *temporaries)
    journal.discard()
    return Tokenised(files, resumed)


def _key(recording: Recording) -> str:
    return f"{recording.fingerprint} {recording.channel}"


def _fill_journal(
    journal: Journal,
    model: Model,
    recordings: Sequence[Recording],
    scheduler: str | None,
    report: Report,
) -> dict[str, str]:
    """Add what the journal lacks. Returns the cause of each failure, by the recording's key."""
    distinct = {_key(each): each for each in recordings}
    total = sum(each.seconds for each in distinct.values()) or 1.0
    done = sum(each.seconds for key, each in distinct.items() if key in journal)
    batches = list(_batches(each for key, each in distinct.items() if key not in journal))
    failures = {}
    report(done / total, "Tokenising")
    with cluster.on_cluster(scheduler):
        results = _on_cluster(model, batches) if scheduler else _on_this_machine(model, batches)
        for batch, outcomes in results:
            for recording, outcome in zip(batch, outcomes, strict=True):
                try:
                    if isinstance(outcome, str):
                        raise InputError(outcome)
                    recording.require_unchanged()
                except InputError as error:
                    failures[_key(recording)] = str(error)
                else:
                    journal[_key(recording)] = outcome.T.tolist()
                done += recording.seconds
            report(done / total, "Tokenising")
    if len(failures) == len(distinct):
        raise InputError(next(iter(failures.values())))
    return failures


def _from_journal(
    answers: DatasetAnswers, journal: Journal, failures: dict[str, str]
) -> Iterator[tuple[str, Ints]]:
    for name, source in answers.sources.items():
        assert source.recording is not None
        if (key := _key(source.recording)) in failures:
            answers.note(f"{name} was left out: {failures[key]}")
        else:
            yield name, np.array(journal[key], dtype=np.int32).T


def _batches(recordings: Iterable[Recording]) -> Iterator[list[Recording]]:
    batch: list[Recording] = []
    for recording in recordings:
        batch.append(recording)
        if len(batch) == _BATCH_RECORDINGS or sum(each.seconds for each in batch) >= _BATCH_SECONDS:
            yield batch
            batch = []
    if batch:
        yield batch


def _on_this_machine(
    model: Model, batches: Sequence[list[Recording]]
) -> Iterator[tuple[list[Recording], list[Outcome]]]:
    assert model.features is not None
    cached = CachedFrames(model.features)
    for batch in batches:
        sounds = [(each.path, each.channel) for each in batch]
        yield batch, _outcomes(model, sounds, [partial(cached.get, each) for each in batch])


def _on_cluster(
    model: Model, batches: Sequence[list[Recording]]
) -> Iterator[tuple[list[Recording], list[Outcome]]]:
    payload = cluster.packed(model)

    def arguments(batch: list[Recording]) -> tuple[Array, list[tuple[str, bytes, int | None]]]:
        return payload, [(each.path.name, _content(each.path), each.channel) for each in batch]

    tasks = {index: partial(arguments, batch) for index, batch in enumerate(batches)}
    for index, outcomes in cluster.run_tasks(_remote_outcomes, tasks, jobs=None, remote=True):
        yield batches[index], outcomes or [cluster.WORKER_KILLED] * len(batches[index])


def _content(path: Path) -> bytes:
    """A file that has gone is sent as an empty one, which fails alone."""
    with suppress(OSError):
        return path.read_bytes()
    return b""


def _remote_outcomes(
    payload: Array, files: Sequence[tuple[str, bytes, int | None]]
) -> list[Outcome]:
    """On a worker that cannot see the client's files. Each file is (name, content, channel)."""
    with tempfile.TemporaryDirectory(prefix="phonotope-") as folder:
        sounds = []
        for index, (name, content, channel) in enumerate(files):
            (path := Path(folder, str(index), name)).parent.mkdir()
            path.write_bytes(content)
            sounds.append((path, channel))
        return _outcomes(cluster.unpacked(payload), sounds)


def _outcomes(
    model: Model,
    sounds: Sequence[tuple[Path, int | None]],
    cached: Sequence[Callable[[], list[Floats] | None]] = (),
) -> list[Outcome]:
    """Each sound's units. `cached` may give, for each, a way to read its frames from the cache."""
    assert model.features is not None
    model.features.build().stream()  # A fault of the front end is no recording's problem.

    def outcome(index: int, _: int) -> Outcome:
        try:
            analysis = model.analyse_sound(
                *sounds[index], frames=cached[index]() if cached else None
            )
        except InputError as error:
            return str(error)
        return _codes_of(analysis)

    with single_blas():
        return in_parallel(outcome, [range(index, index + 1) for index in range(len(sounds))])


def _codes_of(analysis: Analysis) -> Ints:
    """(frames, codebooks). Only a multi-stage quantizer has more than one codebook."""
    if analysis.units is None:
        raise _no_units()
    return analysis.extra.get("codes", analysis.units[:, None])


def _no_units() -> InputError:
    return InputError("This model gives no units. Train a codebook or a map, or write a .csv file.")
