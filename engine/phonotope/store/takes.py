"""A recording goes to disk as it is made, so that a crash loses at most its last block."""

import wave
from contextlib import suppress
from datetime import datetime

import numpy as np

from phonotope.arrays import Floats
from phonotope.store.workspace import Project
from phonotope.system.atomic import writing


class TakeWriter:
    """A 16-bit WAV among the project's takes, valid after every `append`."""

    def __init__(self, project: Project, rate: int, folder: str = "") -> None:
        name = f"take-{datetime.now():%Y%m%d-%H%M%S}.wav"
        with writing(project.takes_folder):
            self.path = project.new_file("/".join(filter(None, ["takes", folder, name])))
            self._file = self.path.open("xb")
        self._wave = wave.Wave_write(self._file)
        self._wave.setparams((1, 2, rate, 0, "NONE", ""))
        self.seconds = 0.0

    def append(self, samples: Floats) -> None:
        scaled = np.clip(np.rint(np.nan_to_num(samples) * 32768), -32768, 32767)
        with writing(self.path):
            # This also brings the lengths in the header up to date.
            self._wave.writeframes(scaled.astype(np.int16).tobytes())
            self._file.flush()
        self.seconds = self._wave.getnframes() / self._wave.getframerate()

    def close(self) -> None:
        """A take with no sound in it is deleted."""
        # All is flushed, unless `append` has already said that it could not be.
        with suppress(OSError), self._file:
            self._wave.close()
        if not self.seconds:
            self.path.unlink(missing_ok=True)
