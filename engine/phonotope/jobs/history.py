"""Keeps a run's snapshots, evenly thinned to a budget."""

from dataclasses import replace

from phonotope.model.snapshot import Snapshot

_MAX_SNAPSHOTS = 400
_MAX_BYTES = 24 << 20


class History:
    """At most `limit` evenly spaced snapshots, always with the first and the latest."""

    def __init__(self, limit: int = _MAX_SNAPSHOTS) -> None:
        self.snapshots: list[Snapshot] = []
        self._limit = limit
        self._every = 1
        self._count = 0

    def add(self, snapshot: Snapshot) -> None:
        """Keep every n-th snapshot. When the budget is exceeded, drop half of them and double n."""
        if (self._count - 1) % self._every and self.snapshots:
            self.snapshots.pop()  # It was kept only for being the latest.
        self.snapshots.append(snapshot)
        self._count += 1
        arrays = (snapshot.prototypes, *snapshot.arrays.values())
        size = sum(array.nbytes for array in arrays if array is not None)
        if len(self.snapshots) > max(4, min(self._limit, _MAX_BYTES // (size + 1))):
            self.snapshots[:-1] = self.snapshots[:-1:2]
            self._every *= 2


def is_new(snapshot: Snapshot, last: Snapshot | None) -> bool:
    """False for a repeat, which a learner yields within a long step so that it can be stopped."""
    if last is None or (snapshot.step, snapshot.phase) != (last.step, last.phase):
        return True
    moved = snapshot.prototypes is not last.prototypes or snapshot.progress >= 1
    return moved or bool(snapshot.metrics and snapshot.metrics != last.metrics)


def curve_point(snapshot: Snapshot) -> Snapshot:
    """The snapshot without the large arrays, which the learning curves do not need."""
    kept = {name: array for name, array in snapshot.arrays.items() if name == "kept_step"}
    return replace(snapshot, prototypes=None, lattice=None, arrays=kept)
