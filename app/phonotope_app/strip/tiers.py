"""The tiers in the speech strip, and the user's edits to them.

An edit goes into the current dataset's annotations, through the undo stack.
"""

from dataclasses import replace

from psygnal import Signal

from phonotope.alignment.transcripts import PHONES, WORDS
from phonotope.data.corpus import editing, tier_editing
from phonotope.data.corpus.annotations import Annotations
from phonotope.data.corpus.changes import moved_times
from phonotope.data.corpus.recordings import Corpus, Recording, Tier
from phonotope.errors import InputError
from phonotope_app.scenes.label_style import labels_in
from phonotope_app.scenes.speech import UNITS, TierRow
from phonotope_app.state.workspace import Workspace
from phonotope_app.strip.state import StripState

_EMPTY = Tier.of_spans((), origin="edit")


class Tiers:
    changed = Signal()

    def __init__(self, workspace: Workspace, strip: StripState) -> None:
        self._data = workspace.data
        self._messages = workspace.messages
        self._strip = strip
        self.rows: list[TierRow] = []
        """The recording's tiers, then the current run's."""
        self.hidden: set[str] = set()
        """The titles of the rows that the user has switched off."""
        self._active: tuple[str, bool] | None = None
        """The active tier's name, and whether it is the run's and not the dataset's."""
        self._dataset_recording: Recording | None = None
        """The strip's recording, if the current dataset has it."""
        self._labels_of: Corpus | None = None
        self._labels: dict[str, set[str]] = {}
        strip.content_changed.connect(self._rebuild_rows)
        workspace.data.changed.connect(self._rebuild_rows)
        workspace.data.annotations_changed.connect(self._rebuild_rows)

    @property
    def active(self) -> TierRow | None:
        """The row that keys and edits act on."""
        return next((row for row in self.rows if (row.name, row.of_run) == self._active), None)

    @property
    def editable(self) -> bool:
        return self.active is not None and self.can_edit(self.active)

    @property
    def can_add(self) -> bool:
        return self._dataset_recording is not None

    @property
    def has_edits(self) -> bool:
        """Whether the active tier has been edited or added in this project."""
        edited = self._data.annotations.tier_names
        if not edited or self.active is None or not self.editable:
            return False
        return any(
            name in edited for name in (self.active.name, *self.active.tier.sources.values())
        )

    @property
    def at_boundary(self) -> bool:
        """Whether the cursor, or the selection's start, is on a boundary that can be edited."""
        row = self.active
        time = self._strip.selection[0]
        return row is not None and self.can_edit(row) and tier_editing.has_boundary(row.tier, time)

    def can_edit(self, row: TierRow) -> bool:
        return self._dataset_recording is not None and not row.of_run

    def shown(self, room: int | None = None) -> list[TierRow]:
        """The rows that are switched on, in order. If only `room` fit, the most useful ones."""
        rows = [row for row in self.rows if row.title not in self.hidden]
        label = self._data.label or (self._data.corpus and self._data.corpus.label)
        active = self.active

        def rank(row: TierRow) -> tuple[bool, ...]:
            is_units = row.of_run and row.name == UNITS
            # Phones are corrected by their words, so those go before a transcript or a gloss.
            is_other = row.name not in (WORDS, PHONES)
            return row is not active, row.name != label, is_units, not row.of_run, is_other

        kept = sorted(rows, key=rank)[:room]
        return [row for row in rows if row in kept]

    def set_hidden(self, row: TierRow, hidden: bool) -> None:
        if hidden:
            self.hidden = self.hidden | {row.title}
        else:
            self.hidden = self.hidden - {row.title}
        self.activate(None if hidden and row is self.active else self.active)

    def activate(self, row: TierRow | None) -> None:
        self._active = (row.name, row.of_run) if row else None
        self.changed.emit()

    def activate_named(self, name: str) -> None:
        """Make the dataset's tier of that name active, in this recording and the next."""
        self._active = name, False
        self.changed.emit()

    def step_tier(self, step: int) -> None:
        """Make the row below (1) or above (-1) active."""
        rows = self.shown()
        if rows:
            if self.active in rows:
                index = rows.index(self.active) + step
            else:
                index = min(step, 0)
            self.activate(rows[index % len(rows)])

    def selected_interval(self) -> int:
        """The index of the active tier's interval in the middle of the selection."""
        assert self.active is not None
        return tier_editing.interval_at(self.active.tier, sum(self._strip.selection) / 2)

    def select_interval(self, index: int) -> None:
        assert self.active is not None
        tier = self.active.tier
        self._strip.select(tier.starts[index], tier.ends[index])

    def step_interval(self, step: int) -> bool:
        """Select and play the next (1) or previous (-1) interval. False at the tier's end."""
        if self.active is None:
            self.step_tier(1)
        if self.active is None:
            return False
        index = self.selected_interval()
        if self._strip.has_selection or step < 0:
            index += step
        if not 0 <= index < len(self.active.tier):
            return False
        self.select_interval(index)
        self._strip.bring_into_view(*self._strip.selection)
        self._strip.play()
        return True

    def add_tier(self, name: str) -> None:
        self._edit("add tier", _EMPTY, self._new_name(name))

    def copy_answers(self, name: str) -> None:
        """Copy the run's active tier into the dataset, where it can be corrected."""
        assert self.active is not None
        tiers = {self._recording_name: self.active.tier}
        annotations = editing.with_model_tiers(
            *self._annotations_and_files, self._new_name(name), tiers
        )
        self._data.annotate("add tier", annotations)

    def mark_checked(self) -> None:
        """Record that the user has checked the active model-labelled tier in this recording."""
        assert self.active is not None
        annotations = editing.with_tier_checked(
            *self._annotations_and_files, self._recording_name, self.active.name
        )
        self._data.annotate("mark as checked", annotations)

    def discard_edits(self) -> None:
        """Return the active tier to what the label files hold, or remove it if they lack it."""
        self._data.annotate(
            "discard edits", self._data.annotations.without_edits(*self._stored_tier_names)
        )

    def add_boundaries(self) -> bool:
        """Add a boundary at the cursor, or at each end of the selection. False if none is new."""
        assert self.active is not None
        old = tier = self.active.tier
        for time in self._strip.selection:
            tier = tier_editing.with_boundary(tier, time)
        if tier is not old:
            self._edit("add boundary", tier)
        return tier is not old

    def remove_boundary(self) -> None:
        assert self.active is not None
        time = self._strip.selection[0]
        self._edit("delete boundary", tier_editing.without_boundary(self.active.tier, time))
        self._strip.select(time, time)

    def move_boundary(self, boundary: float, wanted: float) -> None:
        assert self.active is not None
        tier = self.active.tier
        time = tier_editing.reachable_time(tier, boundary, wanted)
        if time != boundary:
            self._edit("move boundary", tier_editing.with_boundary_moved(tier, boundary, time))
        self._strip.select(time, time)

    def set_label(self, index: int, label: str) -> None:
        """Give an interval of the active tier the label that the user has typed."""
        assert self.active is not None
        label = self.active.style.label_for(label, self.active.tier.labels[index])
        if label != self.active.tier.labels[index]:
            self._edit("change label", tier_editing.with_label(self.active.tier, index, label))

    @property
    def _recording_name(self) -> str:
        assert self._dataset_recording is not None
        return self._dataset_recording.name

    @property
    def _annotations_and_files(self) -> tuple[Annotations, Corpus]:
        """The first arguments of every function in `editing`."""
        assert self._data.opened.files is not None
        return self._data.annotations, self._data.opened.files

    @property
    def _stored_tier_names(self) -> set[str]:
        """The names under which edits of the active tier are kept, in any recording."""
        if self.active is None or self._data.corpus is None:
            return set()
        names = {self.active.name}
        for recording in self._data.corpus.recordings:
            tier = recording.tiers.get(self.active.name)
            names.update(tier.sources.values() if tier is not None else ())
            # The times of a dependent tier have followed those of its parent.
            for name, child in recording.tiers.items():
                if child.parent in names and any(map(moved_times, child.changes)):
                    names.add(name)
        return names

    def _new_name(self, name: str) -> str:
        """Checks the name of a tier that is about to be added, and makes that tier active."""
        name = name.strip()
        corpus = self._data.corpus
        taken = [row.name for row in self.rows if not row.of_run]
        if not name or name in (*taken, *(corpus.label_choices if corpus else ()), "speaker"):
            raise InputError(f"A tier needs a name of its own, and {name!r} is empty or in use.")
        self._active = name, False
        return name

    def _edit(self, title: str, tier: Tier, name: str = "") -> None:
        """Store `tier` as the new state of the active tier, or of the tier `name`.

        `title` is what the Edit menu calls this step.
        """
        if not name:
            assert self.active is not None
            name = self.active.name
        try:
            edited = editing.with_edited_tiers(
                *self._annotations_and_files, name, {self._recording_name: tier}
            )
        except InputError as refusal:  # ELAN's hierarchy does not allow it.
            self._messages.confirm(str(refusal))
            self.changed.emit()
            return
        self._data.annotate(title, edited)

    def _rebuild_rows(self) -> None:
        self._dataset_recording = self._strip.in_dataset(self._strip.recording)
        recording = self._dataset_recording or self._strip.recording
        answers = self._strip.answers
        self.rows = []
        if recording is not None:
            for name, tier in self._tiers_of(recording).items():
                tier = tier_editing.filled(tier, recording.seconds)
                self.rows.append(TierRow(name, tier, self._dataset_labels(name)))
            for name, tier in answers.tiers.items() if answers else ():
                tier = tier_editing.filled(tier, recording.seconds)
                if answers and name in ("answer", "verdict"):
                    classes = answers.classes
                else:
                    classes = ()
                self.rows.append(TierRow(name, tier, classes, of_run=True))
        if any(row.style.by_broad_class for row in self.rows):
            self.rows = [replace(row, beside_consonants=True) for row in self.rows]
        self.changed.emit()

    def _tiers_of(self, recording: Recording) -> dict[str, Tier]:
        """The recording's tiers, with an empty one for each that was added only to others."""
        files, corpus = self._data.opened.files, self._data.corpus
        if files is None or corpus is None or self._dataset_recording is None:
            return dict(recording.tiers)
        # In the same order in every recording: the files' tiers, the user's, and then the model's.
        in_files = {tier.key for other in files.recordings for tier in other.file_tiers}
        added = set(recording.tiers)
        by_model = corpus.model_labels
        for layer in self._data.annotations.layers:
            is_personal = any(record.speaker for record in layer.recordings.values())
            if layer.tier not in in_files and not is_personal:
                added.add(layer.tier)
        names = [
            *files.recording(recording.name).tiers,
            *sorted(added, key=lambda name: (name in by_model, name)),
        ]
        return {name: recording.tiers.get(name, _EMPTY) for name in names}

    def _dataset_labels(self, name: str) -> set[str]:
        corpus = self._data.corpus
        if corpus is not self._labels_of:
            self._labels_of = corpus
            self._labels = {}
        if name not in self._labels:
            self._labels[name] = labels_in(corpus, name)
        return self._labels[name]
