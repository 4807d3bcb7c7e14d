"""A take goes to disk as it is recorded, so that a crash loses at most its last block."""

import wave
from contextlib import suppress
from datetime import datetime

import msgspec
import numpy as np
from msgspec.structs import replace

from phonotope.audio.endpoints import FRAME_SECONDS, frame_levels, speech_span
from phonotope.base.arrays import Floats
from phonotope.base.atomic import writing
from phonotope.data.corpus.take_labels import TakeLabels, labels_file
from phonotope.errors import InputError
from phonotope.store.working_copy import Project

_NO_LABELS = TakeLabels()


class TakeWriter:
    """A mono 16-bit WAV file in one of the project's folders, valid after every `append`."""

    def __init__(
        self, project: Project, rate: int, labels: TakeLabels = _NO_LABELS, folder: str = "takes"
    ) -> None:
        self._levels: list[float] = []
        self._unmeasured: Floats = np.empty(0, np.float32)
        with writing(project.embedded_path(folder)):
            self.path = project.new_file(f"{folder}/take-{datetime.now():%Y%m%d-%H%M%S}.wav")
            self.write_labels(labels)
            self._file = self.path.open("xb")
        self._wave = wave.Wave_write(self._file)
        self._wave.setparams((1, 2, rate, 0, "NONE", ""))
        self.has_sound = False
        """False while every sample is zero, as from a muted microphone."""

    def write_labels(self, labels: TakeLabels) -> None:
        """Write the file beside the take, with the span of the speech so far."""
        self._labels = labels = replace(labels, speech=speech_span(np.array(self._levels)))
        with writing(self.path):
            labels_file(self.path).write_bytes(msgspec.json.encode(labels))

    def append(self, samples: Floats) -> None:
        """Add samples from -1 to 1."""
        scaled = np.clip(np.rint(np.nan_to_num(samples) * 32768), -32768, 32767)
        with writing(self.path):
            # This also brings the lengths in the header up to date.
            self._wave.writeframes(scaled.astype(np.int16).tobytes())
            self._file.flush()
        self.has_sound |= bool(scaled.any())
        rate = self._wave.getframerate()
        samples = np.append(self._unmeasured, scaled / 32768)
        self._levels += (levels := frame_levels(samples, rate)).tolist()
        self._unmeasured = samples[len(levels) * round(rate * FRAME_SECONDS) :]

    def close(self) -> None:
        """Close the file, and delete it if it has no sound."""
        # Everything is flushed, unless `append` has already said that it could not be.
        with suppress(OSError), self._file:
            self._wave.close()
        with suppress(OSError, InputError):
            self.write_labels(self._labels)
        if not self.has_sound:
            self.path.unlink(missing_ok=True)
            labels_file(self.path).unlink(missing_ok=True)
