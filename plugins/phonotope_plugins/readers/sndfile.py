"""Everything that libsndfile reads."""

from pathlib import Path

import soundfile

from phonotope.arrays import Floats
from phonotope.audio.files import AudioFile
from phonotope.errors import InputError

_UNKNOWN_LENGTH = 2**63 - 1
_LOSSY_RUN_UP = 0.3
"""Seconds decoded before the target of a seek, for the decoder to settle."""


class _Sequential(soundfile.SoundFile):  # type: ignore[misc]
    def seekable(self) -> bool:
        # soundfile otherwise seeks after every read, which makes an MP3 decoder click.
        return False


class SoundFile(AudioFile):
    def __init__(self, path: Path, file: soundfile.SoundFile) -> None:
        self.path, self._file, self._position = path, file, 0
        self.rate, self.channels, self.frames = file.samplerate, file.channels, file.frames

    def seek(self, frame: int) -> None:
        if frame == self._position:
            return
        lossy = self._file.format in ("MP3", "OGG")
        start = max(0, frame - round(lossy * _LOSSY_RUN_UP * self.rate))
        try:
            self._position = self._file.seek(start)
        except soundfile.LibsndfileError as error:
            raise self._damaged(error) from error
        self.take(frame - start)

    def take(self, count: int) -> Floats:
        try:
            block: Floats = self._file.read(count, dtype="float32", always_2d=True)
        except soundfile.LibsndfileError as error:
            raise self._damaged(error) from error
        self._position += len(block)
        return block

    def close(self) -> None:
        self._file.close()

    def _damaged(self, error: soundfile.LibsndfileError) -> InputError:
        return InputError(f"{self.path.name} is damaged or cut short: {error.error_string}")


def open_sound_file(path: Path) -> AudioFile:
    with path.open("rb") as file:
        head = file.read(1024)
    if not head:
        raise InputError(f"{path.name} is empty.")
    # Browsers and phones write these under any name.
    if head.startswith(b"\x1a\x45\xdf\xa3") or head[4:8] == b"ftyp":
        return _through_ffmpeg(path)
    try:
        sound = _Sequential(path)
    except soundfile.LibsndfileError as error:
        raise InputError(f"{path.name} {_cause(head, error)}") from error
    # libsndfile guesses the length of an MP3 that does not state it, and stops reading there.
    guessed = sound.format == "MP3" and not _states_length(path, head)
    if guessed or sound.frames == _UNKNOWN_LENGTH or not sound._info.seekable:
        sound.close()
        return _through_ffmpeg(path)
    return SoundFile(path, sound)


def _through_ffmpeg(path: Path) -> AudioFile:
    from phonotope_plugins.readers.ffmpeg import MediaFile

    return MediaFile(path)


def _states_length(path: Path, head: bytes) -> bool:
    """Whether the first frame of an MP3, after any ID3 tag, is a Xing or Info header."""
    with path.open("rb") as file:
        if head.startswith(b"ID3"):
            file.seek(10 + sum(byte << 7 * place for place, byte in enumerate(head[9:5:-1])))
        frame = file.read(64)
    return b"Xing" in frame or b"Info" in frame


def _cause(head: bytes, error: soundfile.LibsndfileError) -> str:
    if head.startswith(b"NIST_1A") and b"shorten" in head:
        return "is SPHERE compressed with shorten. Convert it first: sph2pipe -f wav IN OUT.wav"
    if head.startswith(b"RIFF") and (start := head.find(b"fmt ")) > 0:
        bits = int.from_bytes(head[start + 22 : start + 24], "little")
        if 32 < bits <= 64:
            return f"has {bits}-bit samples. Save it with integers of at most 32 bits, or floats."
    return f"is not a readable recording: {error.error_string}"
