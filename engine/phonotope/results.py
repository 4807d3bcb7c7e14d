"""Results as typed values. Every sentence about a score is produced from these records."""

from typing import Any, Literal

from msgspec import Struct

Per = Literal["frame", "segment", "recording", "row"]
"""What one row is: a frame, a labelled interval, a whole recording, or a row of a table."""

SplitKind = Literal["none", "test-part", "speaker", "recording", "stretch", "row", "other-data"]
"""What was held out. With "none" the training rows themselves are scored, and "other-data" is a
dataset that the model's run did not use."""

_MAX_NAMES_SHOWN = 4


class Metric(Struct, frozen=True):
    """What a number means, and how it is ranked and written."""

    name: str
    title: str
    unit: str = ""
    """With "%", the value is a fraction that is shown as a percentage."""
    higher_is_better: bool | None = None
    """None for a number that ranks nothing, such as a chance level."""
    comparable: bool = True
    """Whether it can be compared between runs with different features or scaling."""

    def format(self, value: float) -> str:
        """The value with its unit, such as "59.9%" or "1,250 bit/s"."""
        if self.unit == "%":
            return f"{100 * value:.1f}%"
        number = f"{value:,.0f}" if abs(value) >= 100 else f"{value:#.3g}"
        return f"{number} {self.unit}".rstrip()


_METRICS = (
    Metric("phone_error_rate", "Phone error rate", "%", False),
    Metric("spectral_distortion", "Spectral distortion", "dB", False),
    Metric("accuracy", "Accuracy", "%", True),
    Metric("quantization_error", "Quantization error", "", False, comparable=False),
    Metric("mse", "Mean squared error", "", False, comparable=False),
    Metric("topographic_error", "Topographic error", "%", False),
    Metric("pnmi", "PNMI", "", True),
    Metric("purity", "Purity", "%", True),
    Metric("abx", "ABX error across speakers", "%", False),
    Metric("abx_within", "ABX error within speakers", "%", False),
    Metric("coverage", "Answered (not “unsure”)", "%", True),
    Metric("unknown_unsure", "Unknown languages called “unsure”", "%", True),
    Metric("phone_error_rate_with_silence", "Phone error rate with silences", "%", False),
    Metric("bitrate", "Bit rate of the units", "bit/s", False),
    Metric("bit_rate", "Bit rate", "bit/s", False),
    Metric("constant_accuracy", "Accuracy of the commonest class", "%"),
    Metric("constant_mse", "Mean squared error of a constant answer"),
    Metric("purity_chance", "Purity by chance", "%"),
    Metric("pnmi_chance", "PNMI by chance"),
    Metric("seconds", "Speech scored", "s"),
)
METRICS = {metric.name: metric for metric in _METRICS}
"""By name. Of the metrics that a model has, the first here says most about it."""
CHANCE_LEVELS = {"pnmi": "pnmi_chance", "purity": "purity_chance"}
"""The metrics that more units raise even on random labels, with their levels by chance."""


def metric(name: str) -> Metric:
    """The metric of that name. A plugin's own has no known direction, so it ranks nothing."""
    return METRICS.get(name) or Metric(name, name.replace("_", " ").capitalize(), comparable=False)


class VoiceEvidence(Struct, frozen=True):
    """Whether the scored voices were heard in training, and on what grounds."""

    verdict: Literal["new", "heard", "unknown"] = "unknown"
    speakers: tuple[str, ...] = ()
    """Those who were scored."""
    heard: tuple[str, ...] = ()
    """Those among them who also speak in the training data."""
    guessed_from: str = ""
    """Where the speakers' names were guessed from; empty if they are known."""

    @property
    def description(self) -> str:
        """A clause such as "3 voices not heard in training"."""
        voices = counted(len(self.speakers), "voice")
        if self.verdict == "new":
            return f"{voices} not heard in training"
        if self.verdict == "unknown":
            text = "not known whether its voices were heard in training"
        elif not self.heard:
            text = "voices heard in training"
        else:
            if len(self.heard) == len(self.speakers):
                some = ""
            else:
                some = f", {len(self.heard)} of them"
            text = f"{voices}{some} heard in training"
        if self.guessed_from:
            text += f" (speakers guessed from {self.guessed_from}: {first_names(self.speakers)})"
        return text


class Split(Struct, frozen=True):
    """How the scored rows were kept apart from the training rows."""

    kind: SplitKind = "none"
    names: tuple[str, ...] = ()
    """The speakers or recordings that were held out."""
    fold: tuple[int, int] | None = None
    """(index from 0, number of folds)."""
    validation: bool = False
    """The scored rows were taken from the training part, to choose settings on."""
    overlap: Literal["none", "some", "unknown"] = "none"
    """Whether the scored rows include any that the model, or its starting model, learned from."""
    voices: VoiceEvidence | None = None
    """None for a table without speakers."""
    model_labelled: bool = False
    """Whether a model made the labels of any scored row, or the intervals that the rows are."""

    @property
    def held_out(self) -> bool:
        """Whether the scored rows are known to be apart from all training rows."""
        return self.kind != "none" and self.overlap == "none"

    @property
    def part(self) -> str:
        """One word for the scored rows. They are "Mixed" if training rows may be among them."""
        if self.held_out:
            return "Validation" if self.validation else "Test"
        if self.kind == "none":
            return "Training"
        return "Mixed"

    @property
    def description(self) -> str:
        """A phrase such as "held out by speaker; 2 voices not heard in training"."""
        return (
            f"{self._description_of_rows}; model-labelled"
            if self.model_labelled
            else self._description_of_rows
        )

    @property
    def _description_of_rows(self) -> str:
        if self.kind == "none":
            return "training rows (nothing was held out)"
        if self.kind == "other-data":
            text = {
                "none": "new data",
                "some": "all rows, training rows among them",
                "unknown": "all rows (not known whether training rows are among them)",
            }[self.overlap]
        else:
            group = {"row": "stratified rows", "stretch": "stretches of the same recordings"}
            how = "held out"
            if self.fold:
                how = f"fold {self.fold[0] + 1} of {self.fold[1]}"
            text = f"{how} by {group.get(self.kind, self.kind)}"
            if self.kind == "test-part":
                text = "the corpus's TEST part"
            text += {
                "none": "",
                "some": " (these rows overlap the training data)",
                "unknown": " (not known what the starting model was trained on)",
            }[self.overlap]
        if self.validation:
            text = f"validation data, {text}"
        if self.voices:
            return f"{text}; {self.voices.description}"
        return text


class Scores(Struct, frozen=True, kw_only=True):
    """How a model did on one dataset."""

    dataset: str
    """The name of the data that was scored."""
    per: Per
    count: int
    """How many frames, segments, recordings or rows were scored."""
    split: Split
    metrics: dict[str, float]
    sampled: bool = False
    """They are a sample of the rows that the split names."""
    counts: dict[str, int] = {}
    """Other things counted, such as the phones behind an error rate."""
    confusion: list[list[int]] | None = None
    """[true class][answer], both in the order of the model's classes."""
    rejections: list[int] | None = None
    """For each true class, the answers "none of these", which `confusion` has no column for."""
    by_speaker: dict[str, tuple[int, int]] = {}
    """For each speaker, (right answers, rows)."""
    by_stage: dict[str, float] = {}
    """The error rate after each stage of a transcriber."""
    label_mapping: dict[str, str] = {}
    """The model's class for each label of the data; empty text for a label that has none."""
    unknown_labels: dict[str, float] = {}
    """The fraction of labelled rows under each label that has no class. They are not errors."""
    notes: tuple[str, ...] = ()

    @property
    def voices(self) -> Literal["new", "heard", "unknown"]:
        if self.split.voices:
            return self.split.voices.verdict
        return "unknown"

    @property
    def main_metric(self) -> Metric | None:
        """The metric that says most about the model."""
        names = [name for name in (*METRICS, *self.metrics) if name in self.metrics]
        return metric(names[0]) if names else None

    @property
    def counted(self) -> str:
        """Such as "6,929 frames"."""
        # Format version 1 did not count the recordings on which a pipeline was scored.
        if self.count:
            text = counted(self.count, self.per)
        else:
            text = f"{self.per}s"
        if self.sampled:
            return f"a sample of {text}"
        return text

    @property
    def description(self) -> str:
        """Such as "6,929 frames of timit: the corpus's TEST part; 3 voices not heard…"."""
        name = f" of {self.dataset}" if self.dataset else ""
        return f"{self.counted}{name}: {self.split.description}"

    def as_json(self) -> dict[str, Any]:
        """One flat dictionary, as `--json` prints it and `phonotope.evaluate` returns it."""
        sample = f"; {self.counted}" if self.sampled else ""
        optional = {
            "held_out": list(self.split.names),
            "confusion": self.confusion,
            "rejections": self.rejections,
            "by_speaker": {name: list(tally) for name, tally in self.by_speaker.items()},
            "stages": self.by_stage,
            "label_mapping": {a: b for a, b in self.label_mapping.items() if b and a != b},
            "unknown_labels": self.unknown_labels,
        }
        return {
            "dataset": self.dataset,
            "rows": self.count,
            "per": self.per,
            "split": self.split.description + sample,
            "voices": self.voices,
            **self.counts,
            **self.metrics,
            **{key: value for key, value in optional.items() if value},
            "notes": list(self.notes),
        }


class TrainingData(Struct, frozen=True, kw_only=True):
    """What a model learned from, including all that its starting model learned from."""

    fingerprint: str
    """Of the content of the whole dataset, held-out part included."""
    items: int
    """The number of rows in that dataset, or of recordings for a pipeline."""
    speakers: tuple[str, ...] = ()
    """Those heard in training."""
    speakers_known: bool = False
    """Every training voice is named in `speakers`, and none of the names is a guess."""
    complete: bool = True
    """`Model.training_record` lists every training row or recording, and not just a sample."""
    files: tuple[str, ...] = ()
    """The SHA-256 digests of the tables that were read."""


class Provenance(Struct, frozen=True, kw_only=True):
    """Where a model comes from."""

    version: str = ""
    """Of Phonotope."""
    method: str = ""
    spec: dict[str, Any] = {}
    """The fields of its RunSpec."""
    params: dict[str, Any] = {}
    label: str | None = None
    band: float | None = None
    """The highest frequency in its training speech, in Hz."""
    data: TrainingData | None = None
    split: Split | None = None
    scores: Scores | None = None
    metrics: dict[str, float] = {}
    """The last point of each learning curve."""
    finished: bool = True
    seconds: float = 0.0
    notes: tuple[str, ...] = ()


def counted(count: int, noun: str) -> str:
    """Such as "1 frame" or "6,929 frames"."""
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {noun}s"


def first_names(names: tuple[str, ...] | list[str], limit: int = _MAX_NAMES_SHOWN) -> str:
    """The first few names, with an ellipsis if there are more."""
    return ", ".join([*names[:limit], "…"] if len(names) > limit else names)
