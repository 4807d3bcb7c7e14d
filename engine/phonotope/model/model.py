"""A trained model: a front end, then stages."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from os import PathLike, fspath
from pathlib import Path
from typing import IO, Any

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from phonotope.base.arrays import Array, Floats, Ints
from phonotope.base.outputs import writing_output
from phonotope.base.params import plain
from phonotope.data.corpus import inventory
from phonotope.data.corpus.bandwidth import bandwidth
from phonotope.data.corpus.recordings import Corpus, Tier
from phonotope.data.features.decoding import frame_blocks
from phonotope.data.frontend import Features
from phonotope.data.rows.dataset import Column, Dataset
from phonotope.data.rows.extraction import CachedFrames
from phonotope.data.rows.normalisation import Normaliser, min_rows
from phonotope.data.rows.preparation import RowSettings, rows_of
from phonotope.data.rows.recording_rows import CorpusRows, RecordingRows
from phonotope.data.rows.segments import token_rows
from phonotope.data.sources import open_source, resolve
from phonotope.errors import InputError
from phonotope.model.archive import MODEL, RECORD_GROUP, write_archive
from phonotope.model.header import Header, NamedSettings, StageEntry, without_folders
from phonotope.model.inference import analyse_blocks, analyse_stream, feature_rows
from phonotope.model.scope import within_scope
from phonotope.model.stage import Analysis, Answer, Stage, run_stages
from phonotope.numerics.lattice import Lattice
from phonotope.results import Provenance, Scores

_BAND_TOLERANCE = 0.8


@dataclass(frozen=True, eq=False, kw_only=True)
class Model:
    """A trained model: a front end, if it is for speech, and the stages that follow it.

    `phonotope.train` and `phonotope.load` return one.
    """

    stages: tuple[Stage, ...]
    answer: Answer
    feature_names: tuple[str, ...]
    features: Features | None = None
    """None for a model of a table."""
    row_settings: RowSettings = field(default_factory=RowSettings)
    """How frames are pooled and normalised before the first stage."""
    classes: tuple[str, ...] = ()
    origin: Provenance = field(default_factory=Provenance)
    training_record: Mapping[str, Array] = field(default_factory=dict)
    """What tells training data from new data; see `evaluation.training_record`."""

    def predict(self, X: ArrayLike) -> Array:
        """For unscaled (n, features) rows: labels from a classifier, units from a codebook or map.

        A data frame's columns are matched by name. A row with no values gets a blank answer:
        empty text, or the unit -1.
        """
        return self.answer_of(self.analyse_rows(X))

    def apply(self, path: str | PathLike[str], **options: Any) -> Array:
        """`predict` for each frame of a recording, or each row of a table."""
        return self.answer_of(self.analyse(path, **options))

    def analyse(self, path: str | PathLike[str], **options: Any) -> Analysis:
        """All that the model says of one recording or table. `options` are for the reader."""
        file = resolve(fspath(path))
        if self.features is None:
            reader_options = self.table_options([fspath(path)]) | options | self.table_columns
            table = open_source([file], reader_options)
            if not isinstance(table, Dataset):
                raise InputError(f"The model takes tables, which {file.name} is not.")
            return self.analyse_rows(rows_of(table, None, self.row_settings)[0].X)
        settings = self.row_settings
        if settings.per == "frame" and settings.normalise == "none" and not options:
            frames = frame_blocks(file, self.features.build())
            analysis = analyse_stream(self.stages, self.classes, self.features, frames, self.answer)
        else:
            corpus, cached = open_source([file], options), CachedFrames(self.features)
            if not isinstance(corpus, Corpus):
                raise InputError(f"The model takes speech, which {file.name} is not.")
            if (rows := self.rows_of(corpus)).unmeasured:
                rows.measure(cached)
            analysis = self.analyse_recording(rows[0], cached.get(corpus.recordings[0]))
        analysis.notes += self.band_notes(bandwidth([file]) or np.inf)
        return analysis

    def rows_of(self, corpus: Corpus) -> CorpusRows:
        """What makes each recording's rows, as the training rows were made."""
        assert self.features is not None
        return CorpusRows(corpus, self.features, self.row_settings, self.normaliser)

    def analyse_recording(
        self, rows: RecordingRows, frames: list[Floats] | None = None, *, confidence: bool = False
    ) -> Analysis:
        """For one recording, read in blocks. If its `frames` are given, the file is not read."""
        blocks, tokens = rows.blocks(frames), rows.tokens
        if tokens is None:
            return analyse_stream(
                self.stages, self.classes, rows.features, blocks, self.answer, confidence=confidence
            )
        times, hop = (tokens.starts + tokens.ends) / 2, rows.features.build().hop
        X, notes = self.within_scope(next(blocks), rows.columns(times))
        request = Analysis(X, self.classes, times, hop)
        request.durations = tokens.ends - tokens.starts
        analysis = self._analysed(request)
        analysis.notes += notes
        return analysis

    def within_scope(self, X: Floats, columns: Mapping[str, Column]) -> tuple[Floats, list[str]]:
        """The rows, with segments of a kind that it was not trained on left blank; and notes."""
        if self.row_settings.per != "segment":
            return X, []
        where, tier = self.origin.spec.get("where") or {}, self.row_settings.tier or ""
        return within_scope(X, columns, where, tier)

    def analyse_frames(self, frames: Floats, tokens: Tier | None = None) -> Analysis:
        """For the front end's (n, columns) frames of one recording, from its start.

        A model of segments or recordings pools the frames over each of `tokens`, or by default
        over all of them. A model that normalises by speaker takes them for one speaker's.
        """
        assert self.features is not None
        front_end, settings = self.features.build(), self.row_settings
        request = Analysis(frames, self.classes, front_end.times(len(frames)), front_end.hop)
        if settings.per != "frame":
            if tokens is None:
                tokens = Tier(np.zeros(1), np.array([len(frames) * front_end.hop]), ("",))
            timed, centres = settings.has_duration(self.features), front_end.times(len(frames))
            request.rows = token_rows(
                frames, centres, tokens, settings.pooling, with_duration=timed
            )
            request.times, request.durations = (
                (tokens.starts + tokens.ends) / 2,
                tokens.ends - tokens.starts,
            )
        if (normaliser := self.normaliser) is not None:
            request.rows = normaliser.normalised(request.rows)
        return self._analysed(request)

    def analyse_rows(
        self,
        X: ArrayLike,
        *,
        runner_up: bool = False,
        memberships: bool = False,
        confidence: bool = False,
    ) -> Analysis:
        """For (n, features) rows that are already pooled and normalised, but not scaled."""
        rows = feature_rows(X, self.feature_names)
        if self.answer in ("segments", "verdict"):
            return self.analyse_frames(rows)
        request = Analysis(rows, self.classes)
        request.wants_runner_up, request.wants_memberships = runner_up, memberships
        return analyse_blocks(self.stages, request, self.answer, confidence=confidence)

    def answer_of(self, analysis: Analysis) -> Array:
        """The part of an analysis that `predict` returns."""
        match self.answer:
            case "labels":
                return analysis.label_names()
            case "segments":
                return np.array([*analysis.tiers.values()][-1].labels, dtype=str)
            case "verdict":
                return np.array([analysis.verdict])
        answer: Array = getattr(analysis, self.answer)
        return answer

    def band_notes(self, band: float) -> list[str]:
        """Says when audio that reaches only `band` Hz lacks frequencies that the model needs."""
        trained = self.origin.band or 0
        if band >= _BAND_TOLERANCE * trained:
            return []
        return [
            f"The audio reaches only about {band:,.0f} Hz, but the model was trained on a band up "
            f"to {trained:,.0f} Hz, so its answers may be poor."
        ]

    def table_options(self, paths: list[str]) -> dict[str, Any]:
        """The reader options of the model's run, as far as they apply to these tables.

        A sheet or a decimal mark belongs to its own table, which is known by its name, since it
        may have been edited, or by its content, since it may have been renamed.
        """
        run_options, known = dict(self.origin.spec.get("options") or {}), self.origin.data
        general = {"roles": run_options["roles"]} if "roles" in run_options else {}
        names = {Path(path).name for path in self.origin.spec.get("paths", ())}
        if run_options == general or all(Path(path).name in names for path in paths):
            return run_options
        digests = inventory.of_tables([resolve(path) for path in paths]).values()
        return run_options if known is not None and set(digests) <= set(known.files) else general

    @property
    def table_columns(self) -> dict[str, Any]:
        """The reader options that pick this model's features and label out of a table."""
        return {"columns": self.feature_names, "usual_label": self.origin.label}

    @property
    def scores(self) -> Scores | None:
        """The scores of the run that trained it."""
        return self.origin.scores

    @property
    def provenance(self) -> dict[str, Any]:
        """How it was trained, as plain values: the method, parameters, data, split and scores."""
        values: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(self.origin))
        split, scores = self.origin.split, self.origin.scores
        values["split"] = split.description if split else ""
        return values | {"scores": scores.as_json() if scores else {}}

    @property
    def normaliser(self) -> Normaliser | None:
        """What normalises a new speaker's rows, if the training speakers' rows were."""
        settings = self.row_settings
        if settings.average is None:
            return None
        enough = min_rows(self.features is not None and settings.per == "frame")
        return Normaliser(settings.normalise, self.feature_names, enough, settings.average)

    @property
    def prototypes(self) -> Floats | None:
        """The (units, d) prototypes, after scaling and any projection; see `stages.undo`."""
        return self.last_array("prototypes")

    @property
    def prototype_labels(self) -> Ints | None:
        """Each prototype's index into `classes`, or -1."""
        return self.last_array("labels")

    @property
    def unit_names(self) -> dict[int, str]:
        """The names that the user has given to units."""
        if not self.stages[-1].settings.get("named") or self.prototype_labels is None:
            return {}
        labels = self.prototype_labels.tolist()
        return {unit: self.classes[label] for unit, label in enumerate(labels) if label >= 0}

    @property
    def lattice(self) -> Lattice | None:
        """The grid of a map's units, or None for any other model."""
        found = [each.settings["lattice"] for each in self.stages if each.settings.get("lattice")]
        return Lattice.from_json(found[-1]) if found else None

    def hook(self, name: str) -> Any | None:
        """The function of that name from the last stage whose kind offers one."""
        return next(filter(None, (stage.hook(name) for stage in reversed(self.stages))), None)

    def last_array(self, name: str) -> Array | None:
        """The array of that name in the last stage that has one."""
        return next((each.arrays[name] for each in self.stages[::-1] if name in each.arrays), None)

    def save(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write the model file. Only with `overwrite` does it replace a file that is no model."""
        with (
            writing_output(Path(path), MODEL, overwrite=overwrite) as temporary,
            temporary.open("wb") as file,
        ):
            self.write(file)

    def write(self, file: IO[bytes]) -> None:
        write_archive(file, self.header(), self.arrays())

    def header(self) -> dict[str, Any]:
        """The JSON header of its file, in which its data is named without folders."""
        features = self.features
        header = Header(
            answer=self.answer,
            feature_names=self.feature_names,
            features=NamedSettings(features.name, plain(features.settings)) if features else None,
            rows=self.row_settings,
            classes=self.classes,
            stages=[StageEntry(each.kind, plain(each.settings)) for each in self.stages],
            provenance=without_folders(self.origin),
        )
        values: dict[str, Any] = plain(msgspec.to_builtins(header, enc_hook=plain))
        return values

    def arrays(self) -> dict[str, Array]:
        """The arrays of its file, by their names there."""
        arrays = {f"{RECORD_GROUP}/{name}": each for name, each in self.training_record.items()}
        for index, stage in enumerate(self.stages):
            arrays |= {f"{index}/{name}": array for name, array in stage.arrays.items()}
        return arrays

    def _analysed(self, request: Analysis) -> Analysis:
        if self.answer in ("segments", "verdict"):
            return run_stages(self.stages, request)
        return analyse_blocks(self.stages, request, self.answer)
