"""What the user and the models have added to a dataset's label files, as a project keeps it.

The label files stay the document. For a tier that they hold, only the changes to single intervals
are kept. `editing` makes new annotations, `overlay` lays them over a corpus, and
`store.tier_export` writes them into the files.
"""

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from phonotope.data.corpus.recordings import Change, Span, Tier
from phonotope.errors import InputError
from phonotope.phonetics.token_correction import TokenCorrection

TYPED = ""
"""Stands for a label of the user's in `TierRecord.as_made`, or in an alignment's folder record.

Whatever the tier holds in that place then differs from the record, and so remains a correction
through any number of alignments.
"""


class CorrectedToken(Struct, frozen=True):
    """A correction to the measurements of the interval that has these times, in seconds."""

    start: float
    end: float
    correction: TokenCorrection


class TierRecord(Struct, frozen=True, omit_defaults=True):
    """What a project keeps of one tier in one recording: the user's edits, or the whole tier."""

    sound: str = ""
    """Identifies the sound on which the labels were made; see `anchors`."""
    changes: tuple[Change, ...] = ()
    """The user's edits to `spans`, or else to the tier in the label file."""
    exported: tuple[Change, ...] = ()
    """Those of `changes` that one label file has, and that are kept for the sake of another."""
    exported_to: str = ""
    """The suffix of the file that has them."""
    spans: tuple[Span, ...] | None = None
    """The whole tier, if it was made in Phonotope and not read from a file."""
    by_model: bool = False
    """Whether a model made `spans`. Only projects of format version 2 keep others whole."""
    speaker: str = ""
    """Whose speech `spans` label."""
    replaces: str | None = None
    """The `tier_digest` of this tier in the label files at the time when `spans` were made."""
    checked: bool = False
    """The user vouches for this tier, although a model made it."""
    checked_in_file: tuple[Span, ...] | None = None
    """A checked tier as its label file had it when last read. If the aligner writes that file
    again, the tier stays as the user checked it."""
    corrected: bool = False
    """The user has edited this model-labelled tier. It stays set after the edits are exported, so
    that a newly generated tier never hides the corrected one in the label file."""
    placed_boundaries: tuple[float, ...] = ()
    """The times at which the user has put a boundary into a model's tier."""
    as_made: tuple[Span, ...] | None = None
    """A model's latest spans, once the tier is read from its label file or is kept as changes to
    earlier `spans`. They show which labels and boundaries are the user's."""
    corrections: tuple[CorrectedToken, ...] = ()

    @property
    def holds_work(self) -> bool:
        """Whether anything would be lost without it."""
        return bool(self.changes or self.spans or self.checked or self.corrections)


class AnnotationLayer(Struct, frozen=True, dict=True):
    """The records of one tier, by the recording's name. A project stores each layer once."""

    tier: str
    recordings: dict[str, TierRecord]
    generated: bool = False
    """A generated layer holds none of the user's work. A model makes it again, whole, whenever
    the answers or the names that it comes from change."""

    @classmethod
    def of_generated(cls, name: str, tiers: Mapping[str, Tier]) -> "AnnotationLayer":
        """A generated layer from a model's tiers, by the recording's name."""
        records = {
            recording: TierRecord(spans=tuple(tier.spans()), by_model=True)
            for recording, tier in tiers.items()
        }
        return cls(name, records, generated=True)

    @cached_property
    def digest(self) -> str:
        """Differs whenever the labels do. The records' `sound` and `replaces` do not count."""
        # A file's name need not be valid Unicode, which only the slower encoder accepts.
        names = json.dumps([self.tier, self.generated, *self.recordings])
        records = [replace(record, sound="", replaces=None) for record in self.recordings.values()]
        return hashlib.sha256(names.encode() + msgspec.json.encode(records)).hexdigest()


class Annotations(Struct, frozen=True):
    """A dataset's edits and model-labelled tiers.

    It is never changed in place. A run therefore keeps the labels that it was trained on, whatever
    is edited later. For example:

        annotations = with_edited_tiers(Annotations(), files, "phones", {"take": tier})
        corpus = annotated(files, annotations)
    """

    layers: tuple[AnnotationLayer, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.layers)

    @property
    def digest(self) -> str:
        """Differs whenever the labels do."""
        digests = " ".join(layer.digest for layer in self.layers)
        return hashlib.sha256(digests.encode()).hexdigest()[:16]

    @property
    def tier_names(self) -> list[str]:
        return list(dict.fromkeys(layer.tier for layer in self.layers))

    @property
    def generated_names(self) -> set[str]:
        return {layer.tier for layer in self.layers if layer.generated}

    def records(self) -> Iterator[tuple[str, str, TierRecord]]:
        """(tier, recording, record) for all that is not generated."""
        for layer in self.without_generated().layers:
            for recording, record in layer.recordings.items():
                yield layer.tier, recording, record

    def record(self, tier: str, recording: str) -> TierRecord | None:
        """The record that is in force. One that the user has edited hides a generated one."""
        for layer in sorted(self.layers, key=lambda layer: layer.generated):
            if layer.tier == tier and recording in layer.recordings:
                return layer.recordings[recording]
        return None

    def with_records(self, records: Mapping[tuple[str, str], TierRecord | None]) -> "Annotations":
        """With these records, by (tier, recording). None removes a record."""
        by_tier: dict[str, dict[str, TierRecord | None]] = {}
        for (tier, recording), record in records.items():
            by_tier.setdefault(tier, {})[recording] = record
        layers = list(self.layers)
        existing = {layer.tier for layer in layers if not layer.generated}
        layers += [AnnotationLayer(tier, {}) for tier in by_tier if tier not in existing]
        for index, layer in enumerate(layers):
            if not layer.generated and layer.tier in by_tier:
                combined = {**layer.recordings, **by_tier[layer.tier]}
                kept = {name: record for name, record in combined.items() if record is not None}
                layers[index] = AnnotationLayer(layer.tier, kept)
        return Annotations(tuple(layer for layer in layers if layer.recordings))

    def with_generated(self, generated: AnnotationLayer) -> "Annotations":
        """Replace the generated layer of the same tier. An empty layer only removes the old one."""
        others = [
            layer for layer in self.layers if not (layer.generated and layer.tier == generated.tier)
        ]
        if not generated.recordings:
            return Annotations(tuple(others))
        return Annotations((generated, *others))

    def without_generated(self) -> "Annotations":
        return Annotations(tuple(layer for layer in self.layers if not layer.generated))

    def only_generated(self) -> "Annotations":
        return Annotations(tuple(layer for layer in self.layers if layer.generated))

    def without_edits(self, *names: str) -> "Annotations":
        """Leave these tiers as the label files have them, and still know what a model made."""
        exported = {
            (tier, recording): replace(record, changes=(), checked=False, corrections=())
            for tier, recording, record in self.records()
            if tier in names and record.as_made and record.spans is None
        }
        others = Annotations(tuple(layer for layer in self.layers if layer.tier not in names))
        return others.with_records(exported)

    def with_recordings_renamed(self, new_name: Callable[[str], str]) -> "Annotations":
        layers = []
        for layer in self.layers:
            records = {new_name(name): record for name, record in layer.recordings.items()}
            layers.append(AnnotationLayer(layer.tier, records, layer.generated))
        return Annotations(tuple(layers))

    def to_json(self) -> list[Any]:
        layers: list[Any] = msgspec.to_builtins(list(self.layers))
        return layers

    @classmethod
    def from_json(cls, layers: Any) -> "Annotations":
        try:
            return cls(msgspec.convert(layers, tuple[AnnotationLayer, ...]))
        except msgspec.ValidationError as error:
            raise InputError(f"The annotations are damaged: {error}.") from error


NO_ANNOTATIONS = Annotations()


def tier_digest(tier: Tier | None) -> str:
    """Differs whenever a tier's labelled intervals do; empty for no tier."""
    if tier is None:
        return ""
    content = tier.starts.tobytes() + tier.ends.tobytes() + repr(tier.labels).encode()
    return hashlib.sha256(content).hexdigest()[:12]
