"""A sequence of snapshots as an `.npz`."""

from collections.abc import Sequence
from typing import IO, Any

from phonotope.base import container
from phonotope.base.arrays import Array
from phonotope.model import archive as model_archive
from phonotope.model.snapshot import Snapshot
from phonotope.numerics.lattice import Lattice


def write_snapshots(snapshots: Sequence[Snapshot], file: IO[bytes]) -> None:
    arrays: dict[int, tuple[str, Array]] = {}

    def key(array: Array) -> str:
        """An array that many snapshots share is written once."""
        return arrays.setdefault(id(array), (str(len(arrays)), array))[0]

    entries = [
        vars(snapshot)
        | {
            "prototypes": None if snapshot.prototypes is None else key(snapshot.prototypes),
            "lattice": snapshot.lattice and snapshot.lattice.to_json(),
            "arrays": {name: key(array) for name, array in snapshot.arrays.items()},
        }
        for snapshot in snapshots
    ]
    container.write_arrays(file, {"snapshots": entries}, dict(arrays.values()))


def read_snapshots(file: IO[bytes], name: str) -> list[Snapshot]:
    with container.open_zip(file, name, "history", model_archive.MAX_BYTES) as archive:
        entries = container.read_header(archive)
        arrays = container.read_arrays(archive)
    lattices: dict[str, Lattice | None] = {}

    def snapshot(entry: dict[str, Any]) -> Snapshot:
        lattice = entry["lattice"] and Lattice.from_json(entry["lattice"])
        loaded: dict[str, Any] = {
            "prototypes": entry["prototypes"] and arrays[entry["prototypes"]],
            # One object, so that its geometry is worked out once.
            "lattice": lattices.setdefault(repr(lattice), lattice),
            "arrays": {field: arrays[key] for field, key in entry["arrays"].items()},
        }
        return Snapshot(**entry | loaded)

    return [snapshot(entry) for entry in entries["snapshots"]]
