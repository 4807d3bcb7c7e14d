"""Turns many recordings into frames, on this machine's threads or on a Dask cluster."""

import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from phonotope.audio.files import open_audio
from phonotope.base.arrays import Floats
from phonotope.base.readers import reading
from phonotope.data.corpus.recordings import Recording
from phonotope.data.frontend import Features
from phonotope.data.rows.stream import rows_of_audio
from phonotope.errors import InputError
from phonotope.numerics.kernels.threads import in_parallel, single_blas

FramesOrFault = list[Floats] | str
"""A recording's frames in blocks, or why it has none."""

_LOCAL_BYTES = 32 << 20
_CLUSTER_BYTES = 512 << 20
_FILE_BYTES_PER_SECOND = 200_000
"""At most, for the audio files that are sent to a cluster."""


class Decoder:
    """Extracts frames. `on_progress` gets the seconds done on the calling thread. It may raise."""

    def __init__(self, features: Features, on_progress: Callable[[float], None]) -> None:
        self.features = features
        self.front_end = features.build()
        self._on_progress = on_progress
        self.columns = len(self.front_end.names)
        self.seconds = 0.0
        self._uses_cluster = _is_on_cluster()
        self._caller = threading.get_ident()
        self._stopped = False

    @property
    def batch_seconds(self) -> float:
        """How much sound `decode_all` may hold. A longer recording goes through `blocks`."""
        budget = _CLUSTER_BYTES if self._uses_cluster else _LOCAL_BYTES
        files = _FILE_BYTES_PER_SECOND if self._uses_cluster else 0
        return budget / (4 * self.columns / self.front_end.hop + files)

    def blocks(self, recording: Recording) -> Iterator[Floats]:
        """One recording's frames as they come, or an InputError."""
        with recording.open() as audio:
            for rows in rows_of_audio(audio, self.front_end):
                self.seconds += len(rows) * rows.hop
                if threading.get_ident() == self._caller:
                    self._report()
                elif self._stopped:
                    return
                yield rows.values
        recording.require_unchanged()

    def decode_all(self, recordings: Sequence[Recording]) -> list[FramesOrFault]:
        """One for each recording, in order, computed in parallel."""
        if not recordings:
            return []
        if self._uses_cluster:
            return self._on_cluster(recordings)
        self.front_end.stream()  # A fault of the front end is no recording's problem.
        with single_blas():
            jobs = [range(index, index + 1) for index in range(len(recordings))]
            return in_parallel(lambda index, _: self._decode(recordings[index]), jobs)

    def _report(self) -> None:
        try:
            self._on_progress(self.seconds)
        except BaseException:
            self._stopped = True
            raise

    def _decode(self, recording: Recording) -> FramesOrFault:
        try:
            if self._stopped:
                return []
            return list(self.blocks(recording))
        except InputError as error:
            if self._stopped:
                raise
            return str(error)

    def _on_cluster(self, recordings: Sequence[Recording]) -> list[FramesOrFault]:
        import joblib

        decoded: dict[int, FramesOrFault] = {}
        tasks = {}
        for index, recording in enumerate(recordings):
            try:
                with reading(recording.path):
                    content = recording.path.read_bytes()
                recording.require_unchanged()
            except InputError as error:
                decoded[index] = str(error)
            else:
                tasks[index] = joblib.delayed(_remote)(
                    recording.path.name, content, self.features, recording.channel
                )
        results = joblib.Parallel(n_jobs=-1, return_as="generator")(tasks.values())
        for frames, index in zip(results, tasks, strict=True):
            decoded[index] = frames
            self.seconds += recordings[index].seconds
            self._report()
        return [decoded[index] for index in range(len(recordings))]


def _is_on_cluster() -> bool:
    """Whether joblib sends work to Dask. It is slow to import, and cannot do so until it is."""
    joblib = sys.modules.get("joblib")
    if joblib is None:
        return False
    return type(joblib.parallel.get_active_backend()[0]).__name__ == "DaskDistributedBackend"


def _remote(name: str, content: bytes, features: Features, channel: int | None) -> FramesOrFault:
    """Runs on a worker that cannot see the client's files."""
    front_end = features.build()
    front_end.stream()
    with tempfile.TemporaryDirectory(prefix="phonotope-") as folder:
        path = Path(folder, name)
        path.write_bytes(content)
        try:
            with open_audio(path, channel) as audio:
                return [np.concatenate([rows.values for rows in rows_of_audio(audio, front_end)])]
        except InputError as error:
            return str(error)
