"""The audio formats that libsndfile reads."""

import io
import re
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from phonotope.plugin import AudioFile, Floats, InputError

_CHUNK_NAME = re.compile(rb"[A-Za-z_][\w -]{3}")
_MIN_UNCOUNTED_BYTES = 1024
"""Fewer bytes than this after the samples are padding."""
_UNKNOWN_LENGTH = 2**63 - 1
_LOSSY_PREROLL = 0.3
"""Seconds decoded before the target of a seek, for the decoder to settle."""


class _Sequential(soundfile.SoundFile):  # type: ignore[misc]
    def seekable(self) -> bool:
        # soundfile otherwise seeks after every read, which makes an MP3 decoder click.
        return False


class SoundFile(AudioFile):
    def __init__(self, path: Path, file: soundfile.SoundFile, raw: io.FileIO | None = None) -> None:
        """`raw` is the open file from which `file` reads, if it does not read from `path`."""
        self._raw = raw
        self.path = path
        self._file = file
        self._position = 0
        self._is_16_bit = file.subtype == "PCM_16"
        self.rate = file.samplerate
        self.channels = file.channels
        self.frames = file.frames

    def seek(self, frame: int) -> None:
        if frame == self._position:
            return
        lossy = self._file.format in ("MP3", "OGG")
        if lossy:
            start = max(0, frame - round(_LOSSY_PREROLL * self.rate))
        else:
            start = frame
        try:
            self._position = self._file.seek(start)
        except soundfile.LibsndfileError as error:
            raise self._damaged(error) from error
        self.take(frame - start)

    def take(self, count: int) -> Floats:
        try:
            block = self._read(count)
        except soundfile.LibsndfileError as error:
            raise self._damaged(error) from error
        self._position += len(block)
        return block

    def close(self) -> None:
        self._file.close()
        if self._raw is not None:
            self._raw.close()

    def _read(self, count: int) -> Floats:
        if not self._is_16_bit:
            return np.asarray(self._file.read(count, dtype="float32", always_2d=True))
        # The values are libsndfile's own, but NumPy converts them several times as fast.
        integers = self._file.read(count, dtype="int16", always_2d=True)
        return np.asarray(np.multiply(integers, 2.0**-15, dtype=np.float32))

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
    raw = _open_unfinished(path, head)
    if raw:
        return raw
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


def _open_unfinished(path: Path, head: bytes) -> AudioFile | None:
    """A WAV file whose recorder stopped before it wrote the final length. None for any other.

    Such a header gives a length of zero, or the length when the header was last updated. Sound
    then follows where the next chunk should start.
    """
    if head[:4] != b"RIFF" or head[8:12] != b"WAVE":
        return None
    size = path.stat().st_size
    with path.open("rb") as file:
        position = 12
        while True:
            file.seek(position)
            if len(chunk := file.read(8)) < 8 or not _CHUNK_NAME.fullmatch(chunk[:4]):
                return None
            length = int.from_bytes(chunk[4:], "little")
            if chunk[:4] == b"data":
                break
            position += 8 + length + length % 2
        end = position + 8 + length
        file.seek(end)
        following = file.read(9)
    if size < end + (_MIN_UNCOUNTED_BYTES if length else 9) or following.startswith(
        (b"ID3", b"TAG")
    ):
        return None
    for chunk in (following[:8], following[1:]):  # Writers differ on padding an odd length.
        if _CHUNK_NAME.fullmatch(chunk[:4]) and int.from_bytes(chunk[4:], "little") <= size - end:
            return None
    if length and int.from_bytes(head[4:8], "little") + 8 >= size:
        return None  # The header accounts for the whole file, so the rest is padding.
    patched = _WithLength(path, position + 4, min(size - position - 8, 0xFFFFFFFF))
    try:
        return SoundFile(path, _Sequential(patched), patched)
    except soundfile.LibsndfileError:
        patched.close()
        return None


class _WithLength(io.FileIO):
    """Reads as if the four bytes at `offset` held `length`. The file itself is not changed."""

    def __init__(self, path: Path, offset: int, length: int) -> None:
        super().__init__(path)
        self._offset = offset
        self._field = length.to_bytes(4, "little")

    def readinto(self, buffer: Any) -> int:
        start = self.tell()
        count = super().readinto(buffer) or 0
        for index, byte in enumerate(self._field, self._offset - start):
            if 0 <= index < count:
                buffer[index : index + 1] = bytes([byte])
        return count


def _through_ffmpeg(path: Path) -> AudioFile:
    # Imported late, since PyAV loads slowly and most corpora do not need it.
    from phonotope_plugins.readers.ffmpeg import MediaFile

    return MediaFile(path)


def _states_length(path: Path, head: bytes) -> bool:
    """Whether the first frame of an MP3, after any ID3 tag, is a Xing or Info header."""
    with path.open("rb") as file:
        if head.startswith(b"ID3"):
            file.seek(10 + sum(byte << 7 * index for index, byte in enumerate(head[9:5:-1])))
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
