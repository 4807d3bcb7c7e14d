"""The most recent samples of a stream."""

import numpy as np

from phonotope.base.arrays import Floats


class RingBuffer:
    """A ring buffer of the last `kept_seconds` of mono samples at `rate` Hz."""

    def __init__(self, rate: int, kept_seconds: float) -> None:
        self.rate = rate
        self.count = 0
        """The samples added so far, including those that are no longer kept."""
        self._ring = np.zeros(max(1, round(rate * kept_seconds)), np.float32)

    @property
    def seconds(self) -> float:
        return self.count / self.rate

    def add(self, samples: Floats) -> None:
        self._ring.put(np.arange(self.count, self.count + len(samples)), samples, mode="wrap")
        self.count += len(samples)

    def since(self, time: float) -> tuple[Floats, float]:
        """The samples that are kept from `time` seconds on, and the time of the first."""
        first = int(np.clip(time * self.rate, max(0, self.count - len(self._ring)), self.count))
        start, length = first % len(self._ring), self.count - first
        head = self._ring[start : start + length]
        return np.concatenate([head, self._ring[: length - len(head)]]), first / self.rate
