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
        vars(each)
        | {
            "prototypes": None if each.prototypes is None else key(each.prototypes),
            "lattice": each.lattice and each.lattice.to_json(),
            "arrays": {name: key(array) for name, array in each.arrays.items()},
        }
        for each in snapshots
    ]
    container.write_arrays(file, {"snapshots": entries}, dict(arrays.values()))


def read_snapshots(file: IO[bytes], name: str) -> list[Snapshot]:
    with container.open_zip(file, name, "history", model_archive.MAX_BYTES) as archive:
        entries, arrays = container.read_header(archive), container.read_arrays(archive)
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
