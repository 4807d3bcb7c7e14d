"""The typed parts of a snapshot. Each field is stored in `Snapshot.arrays` under its own name."""

from collections.abc import Mapping
from dataclasses import MISSING, dataclass, fields
from typing import Self

import numpy as np

from phonotope.base.arrays import Array, Floats, Ints


@dataclass(frozen=True)
class Part:
    """Inherit this in a frozen dataclass of arrays, numbers and text to add a part of your own."""

    def arrays(self) -> dict[str, Array]:
        """The fields that are set, for `Snapshot.arrays`."""
        return {name: np.asarray(value) for name, value in vars(self).items() if value is not None}

    @classmethod
    def read(cls, arrays: Mapping[str, Array]) -> Self | None:
        """The part, or None if a field without a default is missing from `arrays`."""
        if any(field.default is MISSING and field.name not in arrays for field in fields(cls)):
            return None
        present = {field.name: arrays[field.name] for field in fields(cls) if field.name in arrays}
        return cls(**{k: v if np.ndim(v) else np.asarray(v).item() for k, v in present.items()})


@dataclass(frozen=True)
class Assignment(Part):
    """The model by which the rows were last assigned, where a later step has moved it since.

    Read it through `Snapshot.assigning_stage`.
    """

    assigned_prototypes: Floats
    """(units, d); with no units, the rows have not been assigned yet."""
    assigned_weights: Floats | None = None
    assigned_covariances: Floats | None = None

    @classmethod
    def none(cls) -> Self:
        """Before the first assignment."""
        return cls(np.empty((0, 0), np.float32))


@dataclass(frozen=True)
class PrototypeLabels(Part):
    """The prototypes' classes, which charts draw with their borders."""

    prototype_labels: Ints
    """(units,) class indices."""


@dataclass(frozen=True)
class UnitClusters(Part):
    """Groups of units, which the map shows as borders."""

    unit_clusters: Ints
    """(units,): the cluster of each unit of a map."""


@dataclass(frozen=True)
class Fuzziness(Part):
    """Makes charts shade the rows' memberships."""

    fuzziness: float
    """The exponent m of fuzzy k-means."""


@dataclass(frozen=True)
class Mixture(Part):
    """Gaussians whose means are the snapshot's prototypes. Charts draw them as ellipses."""

    weights: Floats
    covariances: Floats
    """(units, d, d), (units, d) or (units,)."""


@dataclass(frozen=True)
class ClusterCountChoice(Part):
    """Both criteria for each K tried, for the chart of the choice of K. Lower is better."""

    choice_k: Ints
    choice_davies_bouldin: Floats
    choice_schwarz: Floats
    choice_criterion: str = "davies-bouldin"
    """The one that chooses: "davies-bouldin" or "schwarz"."""


@dataclass(frozen=True)
class RateDistortion(Part):
    """The mean distortion at each finished codebook size, for the chart of distortion by bits."""

    bits: Floats
    distortions: Floats


@dataclass(frozen=True)
class Components(Part):
    """Principal components, for the scree plot, the loadings and the reconstruction."""

    mean: Floats
    """(d,)."""
    components: Floats
    """(k, d), orthonormal."""
    variances: Floats
    """(k,), along each component."""
    total_variance: float | None = None


@dataclass(frozen=True)
class SampleUpdate(Part):
    """What one training sample did, which charts draw as arrows."""

    sample: Floats
    """(d,)."""
    moved: Ints
    """(m,): the units that moved."""
    moved_from: Floats
    """(m, d): where they were."""
    signs: Array
    """(m,): 1 towards the sample, -1 away from it."""
    sample_label: int | None = None


@dataclass(frozen=True)
class Window(Part):
    """The window of LVQ2, LVQ2.1 and LVQ3 between a sample's two nearest prototypes."""

    pair: Ints
    window: Floats
    """The ratio of distances at the window's edge, then the sample's own ratio."""
    wrong_side_only: bool = False
    """As in LVQ2, a sample counts only if its nearest prototype has another class."""


@dataclass(frozen=True)
class Neighbourhood(Part):
    """The numbers of a map's last update."""

    radius: float
    """In lattice units."""
    rate: float | None = None
    """Online training only."""
    winner: int | None = None
    """With `pulls`, only where the step was a single sample."""
    pulls: Floats | None = None
    """(units,) neighbourhood weights h: each unit moved by rate · h · (sample − prototype)."""


@dataclass(frozen=True)
class KeptStep(Part):
    """A mark on the curves."""

    kept_step: int
    """The step whose model was kept."""


@dataclass(frozen=True)
class Documents(Part):
    """The points of the concept space."""

    documents: Floats
    """(n, concepts)."""
    document_labels: Ints


@dataclass(frozen=True)
class Bigrams(Part):
    """The matrix of pairs of tokens."""

    bigrams: Array
