"""Examples that are made on first use, and kept in the cache."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from phonotope.plugin import Floats, __version__, cache_folder, replacing

_IMAGES = 500
_SIDE = 100
_ROWS_PER_GAUSSIAN = 600


def images() -> Path:
    return cached("posed-images", _images)


def gaussians() -> Path:
    return cached("gaussians", _gaussians)


def cached(name: str, make: Callable[[], dict[str, Any]]) -> Path:
    path = cache_folder("examples") / f"{name}-{__version__}.npz"
    if not path.is_file():
        with replacing(path) as temporary:
            np.savez(temporary, **make())
    return path


def _images() -> dict[str, Any]:
    poses = np.random.default_rng(0).uniform(
        (-8, -8, 0.8, -0.5), (8, 8, 1.2, 0.5), size=(_IMAGES, 4)
    )
    right, down, scale, angle = poses.T
    return {
        "X": np.array([_figure_three(*pose) for pose in poses.tolist()]),
        "columns/shift right": right.round(1),
        "columns/shift down": down.round(1),
        "columns/scale": scale.round(2),
        "columns/rotation": np.degrees(angle).round(),
    }


def _figure_three(right: float, down: float, scale: float, angle: float) -> Floats:
    """Two open rings, one above the other, drawn with a soft pen."""
    axis = np.arange(_SIDE) - (_SIDE - 1) / 2
    points = (axis - right + 1j * (axis[:, None] - down)) * np.exp(1j * angle) / scale
    radius, opening = 14, 2.6
    # The upper ring is the mirror image of the lower, which runs from the waist round to the left.
    ring = points.real + 1j * (np.abs(points.imag) - radius)
    nearest = radius * np.exp(1j * np.clip(np.angle(ring), -np.pi / 2, opening))
    distance = np.minimum(np.abs(ring - nearest), np.abs(ring - radius * np.exp(1j * opening)))
    ink: Floats = np.exp(-0.5 * (distance / 4) ** 2).round(3).astype(np.float32)
    return ink


def _gaussians() -> dict[str, Any]:
    labels = np.array(["A", "B", "C"])
    means = np.array([[-1.5, -0.6], [1.5, -0.8], [0.1, 1.5]])
    covariances = np.array([[[1, 0.5], [0.5, 1]], [[0.5, 0], [0, 1.4]], [[1.8, -0.3], [-0.3, 0.4]]])
    noise = np.random.default_rng(0).standard_normal((len(labels), _ROWS_PER_GAUSSIAN, 2))
    rows = means[:, None] + noise @ np.linalg.cholesky(covariances).mT
    return {
        "X": rows.reshape(-1, 2),
        "feature_names": np.array(["x", "y"]),
        "label": labels.repeat(_ROWS_PER_GAUSSIAN),
        "gaussians/means": means,
        "gaussians/covariances": covariances,
        "gaussians/weights": np.full(len(labels), 1 / len(labels)),
        "gaussians/labels": labels,
    }
