"""Predictive multi-stage vector quantization of some columns of the frames."""

from dataclasses import dataclass

import numpy as np

from phonotope.arrays import Floats, Ints, frozen
from phonotope.kernels.compiler import kernel
from phonotope.kernels.search import nearest_two

ABSENT = -1
"""The code of a stage that is not sent."""
MEMORY = 3
"""A packet is predicted from the last frame, the one before it, and a slow mean of all."""
_SLOWNESS = 0.985


@dataclass(frozen=True, eq=False)
class Track:
    """Codes (frames[:, columns] - mean) * scale, with the frames of a packet side by side."""

    columns: Ints
    mean: Floats
    scale: Floats
    predictor: Floats
    """(values of a packet, MEMORY * columns)."""
    codebooks: Floats
    """(stages, codewords, values of a packet)."""

    @property
    def bits(self) -> int:
        return int(self.codebooks.shape[1] - 1).bit_length()

    def packets(self, frames: Floats) -> Floats:
        scaled = (frames[:, self.columns] - self.mean) * self.scale
        return frozen(scaled.reshape(-1, len(self.predictor)))

    def frames(self, packets: Floats) -> Floats:
        return packets.reshape(-1, len(self.columns)) / self.scale + self.mean

    def start(self) -> Floats:
        """The memory of an encoder or decoder before its first packet."""
        return np.zeros(MEMORY * len(self.columns), dtype=np.float32)

    def encode(self, packets: Floats, stages: Ints, memory: Floats) -> tuple[Ints, Floats]:
        """Codes for `stages` stages of each packet, and the memory that each was predicted from."""
        codes = np.full((len(packets), len(self.codebooks)), ABSENT, dtype=np.int32)
        memories = np.empty((len(packets), len(memory)), dtype=np.float32)
        _encode(packets, frozen(stages, np.int32), *self._arrays(), memory, codes, memories)
        return codes, memories

    def decode(self, codes: Ints, memory: Floats) -> Floats:
        packets = np.empty((len(codes), len(self.predictor)), dtype=np.float32)
        _decode(np.array(codes, dtype=np.int32, order="C"), *self._arrays(), memory, packets)
        return packets

    def _arrays(self) -> tuple[Floats, Floats]:
        return frozen(self.predictor), frozen(self.codebooks)


@kernel
def _predict(predictor: Floats, memory: Floats, packet: Floats) -> None:
    for value in range(len(packet)):
        total = np.float32(0)
        for place in range(len(memory)):
            total += predictor[value, place] * memory[place]
        packet[value] = total


@kernel
def _remember(packet: Floats, memory: Floats) -> None:
    width = len(memory) // MEMORY
    for place in range(len(packet)):
        j = place % width
        memory[width + j], memory[j] = memory[j], packet[place]
        memory[2 * width + j] += (1 - _SLOWNESS) * (packet[place] - memory[2 * width + j])


@kernel
def _rebuild(codes: Ints, codebooks: Floats, memory: Floats, packet: Floats) -> None:
    """Add the codewords to the predicted packet; with none, the last frame goes on."""
    for value in range(len(packet)):
        if codes[0] == ABSENT:
            packet[value] = memory[value % (len(memory) // MEMORY)]
        for stage in range(len(codes)):
            if codes[stage] != ABSENT:
                packet[value] += codebooks[stage, codes[stage], value]
    _remember(packet, memory)


@kernel
def _encode(
    packets: Floats,
    stages: Ints,
    predictor: Floats,
    codebooks: Floats,
    memory: Floats,
    codes: Ints,
    memories: Floats,
) -> None:
    """Predicts from what the decoder will have, so that errors do not add up."""
    size = packets.shape[1]
    predicted, left = np.empty(size, np.float32), np.empty((1, size), np.float32)
    for at in range(len(packets)):
        for place in range(len(memory)):
            memories[at, place] = memory[place]
        _predict(predictor, memory, predicted)
        for value in range(size):
            left[0, value] = packets[at, value] - predicted[value]
        for stage in range(stages[at]):
            code = codes[at, stage] = nearest_two(left, 0, codebooks[stage])[0]
            for value in range(size):
                left[0, value] -= codebooks[stage, code, value]
        _rebuild(codes[at], codebooks, memory, predicted)


@kernel
def _decode(
    codes: Ints, predictor: Floats, codebooks: Floats, memory: Floats, packets: Floats
) -> None:
    for at in range(len(codes)):
        _predict(predictor, memory, packets[at])
        _rebuild(codes[at], codebooks, memory, packets[at])


@kernel
def exact_memories(packets: Floats, memory: Floats) -> Floats:
    """The memory before each packet, if nothing were lost in coding."""
    memories = np.empty((len(packets), len(memory)), np.float32)
    for at in range(len(packets)):
        for place in range(len(memory)):
            memories[at, place] = memory[place]
        _remember(packets[at], memory)
    return memories
