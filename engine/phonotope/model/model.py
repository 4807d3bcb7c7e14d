"""A trained model: a front end, then stages."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from phonotope.algorithms.lattice import Lattice
from phonotope.arrays import Array, Floats, Ints
from phonotope.data.frontend import Features
from phonotope.errors import InputError
from phonotope.plugin import registry
from phonotope.plugin.descriptors import StageKind
from phonotope.plugin.stage import Analysis, Answer, Stage, run_stages


@dataclass(frozen=True, eq=False, kw_only=True)
class Model:
    stages: tuple[Stage, ...]
    answer: Answer
    feature_names: tuple[str, ...]
    features: Features | None = None
    """None for a model of a table."""
    classes: tuple[str, ...] = ()
    provenance: Mapping[str, Any] = field(default_factory=dict)
    """JSON: method, spec, params, label, data, band, split, scores, notes and version."""
    training_record: Mapping[str, Array] = field(default_factory=dict)
    """What `evaluate` needs to tell training data from new data."""

    def predict(self, X: ArrayLike) -> Array:
        """For unscaled feature rows: labels from a classifier, units from a codebook or map."""
        return self.answer_of(self.analyse_rows(X))

    def apply(self, path: str | PathLike[str]) -> Array:
        """`predict` for each frame of a recording, or each row of a table."""
        return self.answer_of(self.analyse(path))

    def analyse(self, path: str | PathLike[str]) -> Analysis:
        """All that the model says of one recording or table."""
        from phonotope.audio.files import open_audio
        from phonotope.data.extraction import recording_frames
        from phonotope.data.sources import open_table, resolve

        file = resolve(fspath(path))
        if self.features is None:
            return self.analyse_rows(open_table(file, {"columns": self.feature_names}).X)
        front_end = self.features.build()
        analysis = self.analyse_frames(recording_frames(file, front_end))
        with open_audio(file) as audio:
            analysis.notes += self.band_warnings(audio.rate)
        return analysis

    def analyse_frames(self, frames: Floats) -> Analysis:
        """For the frames of one recording, from its start."""
        assert self.features is not None
        front_end = self.features.build()
        analysis = Analysis(frames, self.classes, front_end.times(len(frames)), front_end.hop)
        return run_stages(self.stages, analysis)

    def analyse_rows(
        self, X: ArrayLike, *, runner_up: bool = False, memberships: bool = False
    ) -> Analysis:
        rows = self._checked(X)
        if self.answer in ("segments", "verdict"):
            return self.analyse_frames(rows)
        asked = Analysis(
            rows, self.classes, wants_runner_up=runner_up, wants_memberships=memberships
        )
        return run_stages(self.stages, asked)

    def answer_of(self, analysis: Analysis) -> Array:
        match self.answer:
            case "labels":
                return analysis.label_names()
            case "segments":
                return np.array([*analysis.tiers.values()][-1].labels, dtype=str)
            case "verdict":
                return np.array([analysis.verdict])
        answer: Array = getattr(analysis, self.answer)
        return answer

    def band_warnings(self, rate: int) -> list[str]:
        """Says when audio at this rate lacks frequencies that the model was trained on."""
        band = self.provenance.get("band") or 0
        if rate / 2 >= 0.95 * band:
            return []
        return [
            f"The audio reaches only {rate / 2:g} Hz, but the model was trained on a band up to "
            f"{band:g} Hz, so its answers may be poor."
        ]

    @property
    def prototypes(self) -> Floats | None:
        """After the scaler and any projection; `stages.undo` gives them in the features' units."""
        return self._last_array("prototypes")

    @property
    def prototype_labels(self) -> Ints | None:
        """Each prototype's place in `classes`, or -1."""
        return self._last_array("labels")

    @property
    def lattice(self) -> Lattice | None:
        found = [each.settings["lattice"] for each in self.stages if each.settings.get("lattice")]
        return Lattice.from_json(found[-1]) if found else None

    def hook(self, name: str) -> Any | None:
        """The function of that name from the last stage whose kind offers one."""
        for stage in reversed(self.stages):
            kind = registry.find(StageKind, stage.kind)
            if name in kind.hooks:
                return kind.resolve(kind.hooks[name])
        return None

    def save(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write the model file. Only with `overwrite` does it replace a file that is no model."""
        from phonotope.model.modelfile import save_model

        save_model(self, Path(path), overwrite=overwrite)

    def _last_array(self, name: str) -> Array | None:
        return next((each.arrays[name] for each in self.stages[::-1] if name in each.arrays), None)

    def _checked(self, X: ArrayLike) -> Floats:
        names = list(self.feature_names)
        if set(names) <= set(getattr(X, "columns", ())):
            X = X[names]  # type: ignore[index,call-overload]  # A data frame: go by name.
        try:
            rows = np.asarray(X, dtype=np.float32)
        except (TypeError, ValueError) as error:
            raise InputError(f"The rows must be numbers: {error}") from None
        if rows.ndim != 2 or rows.shape[1] != len(names):
            raise InputError(f"The model takes (rows, {len(names)}) values, not {rows.shape}.")
        if not np.isfinite(np.einsum("ij,ij->", rows, rows)):
            useless = (np.abs(rows) > 1e15).any(axis=1) | np.isnan(rows).all(axis=1)
            if useless.any():
                row = int(useless.argmax()) + 1
                raise InputError(f"Row {row} is empty, or has a value beyond 1e15.")
        return rows
