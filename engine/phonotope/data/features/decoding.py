"""Turns recordings into frames, on this machine's threads or on a Dask cluster."""

import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import joblib
import numpy as np

from phonotope.audio.files import audio_blocks
from phonotope.base.arrays import Floats
from phonotope.base.readers import reading
from phonotope.data.corpus.recordings import Recording
from phonotope.data.frontend import Features, FrontEnd
from phonotope.errors import InputError
from phonotope.numerics.kernels.threads import in_parallel, single_blas

Outcome = list[Floats] | str
"""A recording's frames in blocks, or why it has none."""

_BLOCK_VALUES, _MAX_BLOCK_ROWS = 1 << 22, 1 << 17
_LOCAL_BYTES = 32 << 20
_CLUSTER_BYTES = 512 << 20
_FILE_BYTES_PER_SECOND = 200_000
"""At most, for the audio files that are sent to a cluster."""


def frame_blocks(path: Path, front_end: FrontEnd, channel: int | None = None) -> Iterator[Floats]:
    """A recording's frames in (n, columns) blocks; of one channel, or by default of all mixed."""
    stream = front_end.stream()
    yield from map(stream.push, audio_blocks(path, front_end.rate, channel))
    yield stream.finish()


def block_rows(columns: int) -> int:
    """How many rows of that width to work on at once."""
    return min(_MAX_BLOCK_ROWS, max(1, _BLOCK_VALUES // max(1, columns)))


def regrouped(blocks: Iterable[Floats], columns: int) -> Iterator[Floats]:
    """Blocks of about `block_rows` rows. There is at least one, though it may be empty."""
    waiting: list[Floats] = []
    for block in blocks:
        if sum(map(len, waiting)) >= block_rows(columns):
            yield np.concatenate(waiting)
            waiting = []
        waiting.append(block)
    yield np.concatenate(waiting)


class Decoder:
    """Extracts frames. `on_progress` gets the seconds done on the calling thread. It may raise."""

    def __init__(self, features: Features, on_progress: Callable[[float], None]) -> None:
        self.features, self.front_end, self._on_progress = features, features.build(), on_progress
        self.columns = len(self.front_end.names)
        self.seconds = 0.0
        backend = joblib.parallel.get_active_backend()[0]
        self._uses_cluster = type(backend).__name__ == "DaskDistributedBackend"
        self._caller, self._stopped = threading.get_ident(), False

    @property
    def batch_seconds(self) -> float:
        """How much sound `outcomes` may hold at once; a longer recording goes through `blocks`."""
        budget = _CLUSTER_BYTES if self._uses_cluster else _LOCAL_BYTES
        files = _FILE_BYTES_PER_SECOND if self._uses_cluster else 0
        return budget / (4 * self.columns / self.front_end.hop + files)

    def blocks(self, recording: Recording) -> Iterator[Floats]:
        """One recording's frames as they come, or an InputError."""
        for block in frame_blocks(recording.path, self.front_end, recording.channel):
            self.seconds += len(block) * self.front_end.hop
            if threading.get_ident() == self._caller:
                self._report()
            elif self._stopped:
                return
            yield block
        recording.require_unchanged()

    def outcomes(self, recordings: Sequence[Recording]) -> list[Outcome]:
        """One for each recording, in order, computed in parallel."""
        if not recordings:
            return []
        if self._uses_cluster:
            return self._on_cluster(recordings)
        self.front_end.stream()  # A fault of the front end is no recording's problem.
        with single_blas():
            each = [range(index, index + 1) for index in range(len(recordings))]
            return in_parallel(lambda index, _: self._outcome(recordings[index]), each)

    def _report(self) -> None:
        try:
            self._on_progress(self.seconds)
        except BaseException:
            self._stopped = True
            raise

    def _outcome(self, recording: Recording) -> Outcome:
        try:
            return [] if self._stopped else list(self.blocks(recording))
        except InputError as error:
            if self._stopped:
                raise
            return str(error)

    def _on_cluster(self, recordings: Sequence[Recording]) -> list[Outcome]:
        found: dict[int, Outcome] = {}
        tasks = {}
        for index, recording in enumerate(recordings):
            try:
                with reading(recording.path):
                    content = recording.path.read_bytes()
                recording.require_unchanged()
            except InputError as error:
                found[index] = str(error)
            else:
                tasks[index] = joblib.delayed(_remote)(
                    recording.path.name, content, self.features, recording.channel
                )
        results = joblib.Parallel(n_jobs=-1, return_as="generator")(tasks.values())
        for outcome, index in zip(results, tasks, strict=True):
            found[index] = outcome
            self.seconds += recordings[index].seconds
            self._report()
        return [found[index] for index in range(len(recordings))]


def _remote(name: str, content: bytes, features: Features, channel: int | None) -> Outcome:
    """Runs on a worker that cannot see the client's files."""
    front_end = features.build()
    front_end.stream()
    with tempfile.TemporaryDirectory(prefix="phonotope-") as folder:
        path = Path(folder, name)
        path.write_bytes(content)
        try:
            return [np.concatenate(list(frame_blocks(path, front_end, channel)))]
        except InputError as error:
            return str(error)
