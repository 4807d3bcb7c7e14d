"""The file format: a header, then the codes of each packet, most significant bit first."""

import struct
import zlib

import numpy as np

from phonotope.plugin import InputError, Ints, Mask
from phonotope_plugins.pipelines.codec.scheme import Scheme
from phonotope_plugins.pipelines.codec.track import ABSENT

_MAGIC = b"PTVQ"
_VERSION = 1
_FIELDS = struct.Struct("<4sBB8sQ")  # Magic, version, quality, fingerprint, samples.
HEADER = _FIELDS.size + 4


def pack(scheme: Scheme, codes: Ints, samples: int, quality: int) -> bytes:
    """The stream for (packets, codes) that were encoded from that many samples."""
    widths = scheme.code_bits(quality)
    size = scheme.byte_count(samples, quality)
    present = np.maximum(codes[:, : len(widths)], 0).astype(">u2", order="C")
    bits = np.unpackbits(present.view(np.uint8), axis=1)[:, _sent_bits(widths)]
    payload = np.packbits(bits).tobytes()[:size].ljust(size, b"\0")
    fields = _FIELDS.pack(_MAGIC, _VERSION, quality, scheme.fingerprint, samples)
    return fields + _checksum(fields, payload) + payload


def unpack(scheme: Scheme, data: bytes) -> tuple[Ints, int]:
    """The codes and the number of samples, or an InputError that says what is wrong."""
    samples, quality = _read_header(scheme, data)
    widths = scheme.code_bits(quality)
    sent = scheme.codes_per_packet(samples, quality)
    stream = np.unpackbits(
        np.frombuffer(data, np.uint8, offset=HEADER), count=len(sent) * widths.sum()
    )
    bits = np.zeros((len(sent), 16 * len(widths)), dtype=np.uint8)
    bits[:, _sent_bits(widths)] = stream.reshape(len(sent), widths.sum())
    codes = np.full((len(sent), len(scheme.code_bits(scheme.max_quality))), ABSENT, dtype=np.int32)
    codes[:, : len(widths)] = np.packbits(bits, axis=1).view(">u2")
    codes[np.arange(codes.shape[1]) >= sent[:, None]] = ABSENT
    return codes, samples


def _sent_bits(widths: Ints) -> Mask:
    """Which bits of a packet's 16-bit codes are sent."""
    return (np.arange(16) >= 16 - widths[:, None]).ravel()


def _checksum(fields: bytes, payload: bytes) -> bytes:
    return zlib.crc32(payload, zlib.crc32(fields)).to_bytes(4, "little")


def _read_header(scheme: Scheme, data: bytes) -> tuple[int, int]:
    """The number of samples and the quality, once the whole stream has been validated."""
    if data[:4] != _MAGIC:
        raise InputError("This is not a stream from Phonotope's codec.")
    if len(data) < HEADER:
        raise InputError("The stream is cut short, inside its header.")
    _, version, quality, fingerprint, samples = _FIELDS.unpack_from(data)
    if version != _VERSION:
        raise InputError(f"The stream has format {version}; this Phonotope reads {_VERSION}.")
    if fingerprint != scheme.fingerprint:
        raise InputError(
            f"The stream was encoded with another codebook ({fingerprint.hex()}) than this model's "
            f"({scheme.fingerprint.hex()}). Decode it with the model that encoded it."
        )
    known = 1 <= quality <= scheme.max_quality
    size = HEADER + scheme.byte_count(samples, quality if known else 1)
    if len(data) < size:
        raise InputError(f"The stream is cut short: it has {len(data):,} of {size:,} bytes.")
    intact = data[_FIELDS.size : HEADER] == _checksum(data[: _FIELDS.size], data[HEADER:])
    if not (known and intact and len(data) == size):
        raise InputError("The stream is damaged: its checksum or its length is wrong.")
    return samples, quality
