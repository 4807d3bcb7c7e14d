"""Attentive pooling of frames with fixed queries, and a small network on the result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields

import numpy as np

from phonotope.base.arrays import Array, Floats
from phonotope.numerics.network import softmax


def standardised(rows: Floats) -> Floats:
    """Each row with mean 0 and variance 1, as by a layer norm without scale and shift."""
    rows = rows - rows.mean(axis=-1, keepdims=True)
    return np.asarray(rows / np.sqrt(np.square(rows).mean(axis=-1, keepdims=True) + 1e-5))


def pooled_values(clips: Sequence[Floats], queries: Floats, values: Floats) -> Floats:
    """(clips, heads × size): each head's projection of its weighted mean of a clip's frames.

    A clip is (frames, width), `queries` is (heads, width) and `values` is (heads, width, size).
    """
    pooled = np.stack([softmax(queries @ clip.T) @ clip for clip in clips], axis=1)
    return np.asarray((pooled @ values).swapaxes(0, 1).reshape(len(clips), -1))


@dataclass(frozen=True, eq=False)
class PoolingNetwork:
    """`pooled_values`, then a linear map plus a perceptron with one layer of ReLU units."""

    queries: Floats
    values: Floats
    hidden: Floats
    """(heads × size, units)."""
    hidden_bias: Floats
    output: Floats
    """(units, outputs)."""
    linear: Floats
    """(heads × size, outputs)."""
    output_bias: Floats

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array], prefix: str) -> "PoolingNetwork":
        names = (f"{prefix}_{field.name}" for field in fields(cls))
        return cls(*(arrays[name] * arrays.get(f"{name}_scales", np.float32(1)) for name in names))

    def to_arrays(self, prefix: str) -> dict[str, Array]:
        """The large matrices become int8, with a scale for each column."""
        arrays = {f"{prefix}_{name}": array for name, array in vars(self).items()}
        for name in (f"{prefix}_{part_name}" for part_name in ("values", "hidden", "linear")):
            scales = np.abs(arrays[name]).max(axis=-2, keepdims=True).clip(1e-20) / 127
            arrays[name] = np.rint(arrays[name] / scales).astype(np.int8)
            arrays[f"{name}_scales"] = scales
        return arrays

    def outputs(self, clips: Sequence[Floats]) -> Floats:
        """(clips, outputs), for clips of standardised frames."""
        rows = pooled_values(clips, self.queries, self.values)
        hidden = np.maximum(rows @ self.hidden + self.hidden_bias, 0)
        return np.asarray(hidden @ self.output + rows @ self.linear + self.output_bias)
