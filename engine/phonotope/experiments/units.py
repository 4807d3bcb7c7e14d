"""Turns a corpus into sequences of units, here or on a cluster, and goes on after a crash."""

import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import joblib
import numpy as np

from phonotope.base.arrays import Array, Floats, Ints, Report, unreported
from phonotope.base.outputs import UNITS, is_unedited_output, writing_output
from phonotope.base.version import __version__
from phonotope.data.rows.extraction import CachedFrames
from phonotope.data.rows.recording_rows import (
    MEASURING,
    CorpusRows,
    Moments,
    RecordingRows,
    add_moments,
    in_batches,
)
from phonotope.errors import InputError
from phonotope.evaluation.file_analyses import FileAnalyses, SpeechFile
from phonotope.experiments import cluster
from phonotope.experiments.journal import Journal
from phonotope.model.inference import analyse, keep_winners
from phonotope.model.model import Model
from phonotope.model.stage import Analysis
from phonotope.numerics.kernels.threads import in_parallel, single_blas
from phonotope.store.export import find_exporter
from phonotope.store.unit_sequence import UnitSequence

T = TypeVar("T")
Work = Callable[[Model, RecordingRows, list[Floats] | None], T]
"""What is done with one recording, given its frames if the cache has them."""


@dataclass(frozen=True)
class Tokenised:
    files: list[Path]
    resumed: int
    """How many recordings were finished before an interruption."""


def export_units(
    answers: FileAnalyses,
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
    exporter = find_exporter("units", path)
    model = answers.model
    inputs = list(inputs)
    if model.prototypes is None and model.answer != "units":
        raise _no_units()
    speech = any(file.recording for file in answers.files.values())
    if scheduler is not None and not speech:
        raise InputError("A cluster tokenises recordings, not tables. Leave out the scheduler.")
    files = [path, *([path.with_suffix(exporter.companion)] if exporter.companion else [])]
    facts = __version__, os.path.realpath(path), model.header(), model.arrays()
    journal = Journal("units", str(joblib.hash(facts, "sha1")))
    resumed = 0
    with ExitStack() as stack:
        temporaries = [
            stack.enter_context(writing_output(file, UNITS, inputs=inputs, overwrite=overwrite))
            for file in files
        ]
        keywords = {}
        if exporter.dictionary:
            dictionary = path.with_name(exporter.dictionary)
            if not dictionary.exists() or is_unedited_output(dictionary, UNITS):
                keywords["dictionary"] = stack.enter_context(writing_output(dictionary, UNITS))
                files.append(dictionary)
            else:
                answers.add_notes([f"Your own {dictionary.name} was left as it is."])
        codes: Iterator[tuple[str, Ints]]
        if speech:
            job = _Job(answers, journal, scheduler, report)
            resumed, codes = job.fill_journal(), job.codes()
        else:
            codes = ((name, _codes_of(analysis)) for name, analysis in answers.items())
        sequences = _sequences(answers, codes, dedupe)
        answers.add_notes(exporter.load()(sequences, *temporaries, **keywords) or ())
    journal.discard()
    return Tokenised(files, resumed)


def _sequences(
    answers: FileAnalyses, codes: Iterable[tuple[str, Ints]], dedupe: bool
) -> Iterator[UnitSequence]:
    """What exporters take. `codes` gives each source's name and its (rows, codebooks) codes."""
    model = answers.model
    codebook_size = 0 if model.prototypes is None else len(model.prototypes)
    label_rate = None
    if model.features is not None and model.row_settings.per == "frame" and not dedupe:
        label_rate = 1 / model.features.build().hop
    for name, source_codes in codes:
        yield UnitSequence.of(
            name,
            source_codes,
            answers.files[name].recording,
            codebook_size=codebook_size,
            label_rate=label_rate,
            dedupe=dedupe,
        )


class _Job:
    """Tokenises the recordings of `answers`, with each finished part kept in the journal."""

    def __init__(
        self, answers: FileAnalyses, journal: Journal, scheduler: str | None, report: Report
    ) -> None:
        self._answers = answers
        self._journal = journal
        self._report = report
        self._scheduler = scheduler
        self._files = {
            name: file for name, file in answers.files.items() if isinstance(file, SpeechFile)
        }
        self._keys: dict[str, str] = {}
        """Each source's key in the journal."""
        self._failures: dict[Path, str] = {}

    def fill_journal(self) -> int:
        """Add what the journal lacks. Returns how many recordings it already held."""
        with cluster.on_cluster(self._scheduler):
            for rows in dict.fromkeys(file.corpus_rows for file in self._files.values()):
                if rows.unmeasured:
                    self._measure(rows)
            self._keys = {name: _key(_rows_of(file)) for name, file in self._files.items()}
            resumed = sum(key in self._journal for key in self._keys.values())
            self._tokenise()
        if not any(key in self._journal for key in self._keys.values()):
            raise InputError(next(iter(self._failures.values())))
        return resumed

    def codes(self) -> Iterator[tuple[str, Ints]]:
        """Each source's name and (rows, codebooks) codes."""
        for name, source in self._files.items():
            if source.path in self._failures:
                self._answers.add_notes([f"{name} was left out: {self._failures[source.path]}"])
            else:
                codes, notes = self._journal[self._keys[name]]
                self._answers.add_notes_of(name, notes)
                yield name, np.array(codes, dtype=np.int32).T

    def _measure(self, rows: CorpusRows) -> None:
        """The speakers' moments are kept for each batch, since they are larger than the units."""

        def key(batch: Iterable[RecordingRows]) -> str:
            return f"speakers {joblib.hash([_key(part) for part in batch], 'sha1')}"

        def parts(number: int) -> list[RecordingRows]:
            return [rows[index] for index in rows.batches[number]]

        keys = [key(parts(number)) for number in range(len(rows.batches))]
        waiting = [number for number, key in enumerate(keys) if key not in self._journal]
        self._report(1 - len(waiting) / len(keys), MEASURING)
        results = self._run(_moments, parts, waiting, cache_frames=True)
        for count, (number, batch_moments) in enumerate(results, len(keys) - len(waiting) + 1):
            moments: Moments = {}
            for _, part_moments in batch_moments:
                add_moments(moments, part_moments)
            # A batch that lost a recording gets another key, so the next attempt repeats it.
            keys[number] = key(part for part, _ in batch_moments)
            self._journal[keys[number]] = {
                name: [part.tolist() for part in pair] for name, pair in moments.items()
            }
            self._report(count / len(keys), MEASURING)
        total: Moments = {}
        for batch in map(self._journal.__getitem__, keys):
            for name, (of_counted_rows, of_all_rows) in batch.items():
                add_moments(total, {name: (np.array(of_counted_rows), np.array(of_all_rows))})
        rows.use(total)

    def _tokenise(self) -> None:
        named = self._files
        sources = [
            recording for recording in named.values() if recording.path not in self._failures
        ]
        keys = [
            self._keys[name]
            for name, recording in named.items()
            if recording.path not in self._failures
        ]
        recordings = [source.recording for source in sources]
        waiting = (index for index, key in enumerate(keys) if key not in self._journal)
        batches = list(in_batches(recordings, waiting))
        total = sum(recording.seconds for recording in recordings) or 1.0
        left = sum(recordings[index].seconds for batch in batches for index in batch)

        def parts(number: int) -> list[RecordingRows]:
            return [_rows_of(sources[index]) for index in batches[number]]

        self._report(1 - left / total, "Tokenising")
        for number, batch_codes in self._run(_codes, parts, range(len(batches))):
            for part, (codes, notes) in batch_codes:
                self._journal[_key(part)] = codes.T.tolist(), notes
            left -= sum(recordings[index].seconds for index in batches[number])
            self._report(1 - left / total, "Tokenising")

    def _run(
        self,
        work: Work[T],
        parts: Callable[[int], list[RecordingRows]],
        numbers: Iterable[int],
        *,
        cache_frames: bool = False,
    ) -> Iterator[tuple[int, list[tuple[RecordingRows, T]]]]:
        """Each batch's number, and the results of its recordings apart from those that failed."""
        model = self._answers.model
        if self._scheduler is None:
            cached = next(iter(self._files.values())).corpus_rows.cached
            results = _on_this_machine(work, model, parts, numbers, cached, cache_frames)
        else:
            results = _on_cluster(work, model, parts, numbers)
        for number, outcomes in results:
            batch_results = []
            for part, outcome in zip(parts(number), outcomes, strict=True):
                try:
                    if isinstance(outcome, str):
                        raise InputError(outcome)
                    part.recording.require_unchanged()
                except InputError as error:
                    self._failures[part.recording.path] = str(error)
                else:
                    batch_results.append((part, outcome))
            yield number, batch_results


def _rows_of(file: SpeechFile) -> RecordingRows:
    return file.corpus_rows[file.index]


def _key(rows: RecordingRows) -> str:
    """Changes with all in a recording and its corpus that its units depend on."""
    recording = rows.recording
    facts: list[object] = (
        []
        if rows.intervals is None
        else [recording.tiers, rows.intervals.starts, rows.intervals.ends]
    )
    if rows.normaliser is not None:
        facts += [rows.speaker_keys, recording.speaker_tier, rows.statistics]
    if rows.settings.normalise_over or rows.settings.per == "segment":
        # The labels decide which rows count for a speaker, and which segments are answered.
        facts += [recording.tiers, recording.tags, rows.broad_classes, rows.attributes]
        facts += [rows.speaker_keys, rows.settings.normalise_over]
    return f"{recording.fingerprint} {recording.channel} {joblib.hash(facts) if facts else ''}"


def _on_this_machine(
    work: Work[T],
    model: Model,
    parts: Callable[[int], list[RecordingRows]],
    numbers: Iterable[int],
    cached: CachedFrames,
    cache_frames: bool,
) -> Iterator[tuple[int, list[T | str]]]:
    for number in numbers:
        batch = parts(number)
        if cache_frames:
            cached.add([part.recording for part in batch])
        yield number, _outcomes(work, model, batch, cached)


def _on_cluster(
    work: Work[T], model: Model, parts: Callable[[int], list[RecordingRows]], numbers: Iterable[int]
) -> Iterator[tuple[int, list[T | str]]]:
    payload = cluster.packed(model)

    def arguments(number: int) -> tuple[Work[T], Array, Array]:
        files = [(part, _content(part.recording.path)) for part in parts(number)]
        return work, payload, cluster.packed(files)

    tasks = {number: partial(arguments, number) for number in numbers}
    for number, outcomes in cluster.run_tasks(_remote_outcomes, tasks, jobs=None, remote=True):
        yield number, outcomes or [cluster.WORKER_KILLED] * len(parts(number))


def _content(path: Path) -> bytes:
    """A file that has gone is sent as an empty one, which fails alone."""
    with suppress(OSError):
        return path.read_bytes()
    return b""


def _remote_outcomes(work: Work[T], model: Array, files: Array) -> list[T | str]:
    """On a worker that cannot see the client's files, and so is sent their content."""
    with tempfile.TemporaryDirectory(prefix="phonotope-") as folder:
        batch = []
        for index, (rows, content) in enumerate(cluster.unpacked(files)):
            (path := Path(folder, str(index), rows.recording.path.name)).parent.mkdir()
            path.write_bytes(content)
            batch.append(replace(rows, recording=replace(rows.recording, path=path)))
        return _outcomes(work, cluster.unpacked(model), batch)


def _outcomes(
    work: Work[T], model: Model, batch: Sequence[RecordingRows], cached: CachedFrames | None = None
) -> list[T | str]:
    """For each recording, the result of `work` or why there is none."""
    assert model.features is not None
    model.features.build().stream()  # A fault of the front end is no recording's problem.

    def outcome(index: int, _: int) -> T | str:
        try:
            return work(model, batch[index], cached.get(batch[index].recording) if cached else None)
        except InputError as error:
            return str(error)

    with single_blas():
        return in_parallel(outcome, [range(index, index + 1) for index in range(len(batch))])


def _moments(model: Model, rows: RecordingRows, frames: list[Floats] | None) -> Moments:
    return rows.moments(frames)


def _codes(
    model: Model, rows: RecordingRows, frames: list[Floats] | None
) -> tuple[Ints, list[str]]:
    """The codes, and the analysis's notes."""
    analysis = analyse(model, rows.blocks(frames), condense=keep_winners)
    return _codes_of(analysis), analysis.notes


def _codes_of(analysis: Analysis) -> Ints:
    """(frames, codebooks). Only a multi-stage quantizer has more than one codebook."""
    if analysis.units is None:
        raise _no_units()
    return analysis.extra.get("codes", analysis.units[:, None])


def _no_units() -> InputError:
    return InputError("This model gives no units. Train a codebook or a map, or write a .csv file.")
