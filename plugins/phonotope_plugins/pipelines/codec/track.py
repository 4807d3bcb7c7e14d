"""Predictive multi-stage vector quantization of some columns of the frames.

Gersho and Gray (1992), "Vector Quantization and Signal Compression", chapters 12 and 13.
"""

from dataclasses import dataclass

import numpy as np

from phonotope.plugin import Floats, Ints, frozen, kernel, nearest_two

ABSENT = -1
"""The code of a stage that is not sent."""
HISTORY_FRAMES = 3
"""A packet is predicted from the last frame, the one before it, and a running mean."""
_MEAN_DECAY = 0.985  # Per frame.


@dataclass(frozen=True, eq=False)
class Track:
    """The quantiser of (frames[:, columns] - mean) * scale, with a packet's frames side by side.

    A linear predictor estimates each packet from the decoded frames before it, and the prediction
    residual is coded by multi-stage VQ.
    """

    columns: Ints
    mean: Floats
    scale: Floats
    predictor: Floats
    """(values of a packet, HISTORY_FRAMES * columns)."""
    codebooks: Floats
    """(stages, codewords, values of a packet)."""

    @property
    def bits(self) -> int:
        return int(self.codebooks.shape[1] - 1).bit_length()

    def packets(self, frames: Floats) -> Floats:
        """(packets, values of a packet) from whole packets of frames."""
        scaled = (frames[:, self.columns] - self.mean) * self.scale
        return frozen(scaled.reshape(-1, len(self.predictor)))

    def frames(self, packets: Floats) -> Floats:
        """The inverse of `packets`: (frames, this track's columns)."""
        return packets.reshape(-1, len(self.columns)) / self.scale + self.mean

    def initial_history(self) -> Floats:
        """The history of an encoder or decoder before its first packet."""
        return np.zeros(HISTORY_FRAMES * len(self.columns), dtype=np.float32)

    def encode(self, packets: Floats, stages: Ints, history: Floats) -> tuple[Ints, Floats]:
        """Codes for `stages` stages of each packet, and the history before each packet."""
        codes = np.full((len(packets), len(self.codebooks)), ABSENT, dtype=np.int32)
        histories = np.empty((len(packets), len(history)), dtype=np.float32)
        _encode(packets, frozen(stages, np.int32), *self._arrays(), history, codes, histories)
        return codes, histories

    def decode(self, codes: Ints, history: Floats) -> Floats:
        packets = np.empty((len(codes), len(self.predictor)), dtype=np.float32)
        _decode(np.array(codes, dtype=np.int32, order="C"), *self._arrays(), history, packets)
        return packets

    def _arrays(self) -> tuple[Floats, Floats]:
        return frozen(self.predictor), frozen(self.codebooks)


@kernel
def _predict(predictor: Floats, history: Floats, packet: Floats) -> None:
    for value in range(len(packet)):
        total = np.float32(0)
        for index in range(len(history)):
            total += predictor[value, index] * history[index]
        packet[value] = total


@kernel
def _update_history(packet: Floats, history: Floats) -> None:
    width = len(history) // HISTORY_FRAMES
    for index in range(len(packet)):
        j = index % width
        history[width + j], history[j] = history[j], packet[index]
        history[2 * width + j] += (1 - _MEAN_DECAY) * (packet[index] - history[2 * width + j])


@kernel
def _reconstruct(codes: Ints, codebooks: Floats, history: Floats, packet: Floats) -> None:
    """Add the codewords to the predicted packet; with none, repeat the last frame."""
    for value in range(len(packet)):
        if codes[0] == ABSENT:
            packet[value] = history[value % (len(history) // HISTORY_FRAMES)]
        for stage in range(len(codes)):
            if codes[stage] != ABSENT:
                packet[value] += codebooks[stage, codes[stage], value]
    _update_history(packet, history)


@kernel
def _encode(
    packets: Floats,
    stages: Ints,
    predictor: Floats,
    codebooks: Floats,
    history: Floats,
    codes: Ints,
    histories: Floats,
) -> None:
    """Fill `codes` and `histories`, one packet at a time.

    The loop is closed: it predicts from what the decoder will have, so that errors do not add up.
    Each packet thus needs the codes of the one before, and `residual_vq.encode` cannot be used.
    """
    size = packets.shape[1]
    predicted = np.empty(size, np.float32)
    residual = np.empty((1, size), np.float32)
    for row in range(len(packets)):
        for index in range(len(history)):
            histories[row, index] = history[index]
        _predict(predictor, history, predicted)
        for value in range(size):
            residual[0, value] = packets[row, value] - predicted[value]
        for stage in range(stages[row]):
            code = codes[row, stage] = nearest_two(residual, 0, codebooks[stage])[0]
            for value in range(size):
                residual[0, value] -= codebooks[stage, code, value]
        _reconstruct(codes[row], codebooks, history, predicted)


@kernel
def _decode(
    codes: Ints, predictor: Floats, codebooks: Floats, history: Floats, packets: Floats
) -> None:
    for row in range(len(codes)):
        _predict(predictor, history, packets[row])
        _reconstruct(codes[row], codebooks, history, packets[row])


@kernel
def unquantised_histories(packets: Floats, history: Floats) -> Floats:
    """The history before each packet, if nothing were lost in coding."""
    histories = np.empty((len(packets), len(history)), np.float32)
    for row in range(len(packets)):
        for index in range(len(history)):
            histories[row, index] = history[index]
        _update_history(packets[row], history)
    return histories
