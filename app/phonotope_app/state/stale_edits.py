"""Tells the user of edits that no longer go with the files, and offers the choices."""

from collections.abc import Callable, Sequence
from functools import partial

from phonotope.data.corpus import anchors, exported_work, settling
from phonotope.data.corpus.recordings import Corpus
from phonotope_app.state.data import Data
from phonotope_app.state.messages import Messages

_UNUSED = "unused edits"
_LOST = "lost edits"
_WITHHELD = "withheld edits"
_CONFLICTS = "conflicting edits"


class StaleEdits:
    def __init__(self, data: Data, messages: Messages) -> None:
        self._data, self._messages = data, messages
        self._files: Corpus | None = None
        self._had_conflicts = False
        self._after_conflicts: Callable[[], object] | None = None
        data.changed.connect(self._files_read)
        data.annotations_changed.connect(self._edited)

    def resolve_conflicts(self, then: Callable[[], object]) -> None:
        """Read the files again, put their conflicts to the user, and call `then` after the last."""
        if self._data.current is None:
            return

        def ask() -> None:
            self._after_conflicts = then
            self._offer_conflicts()

        self._data.read_again(self._data.current)
        self._data.when_open(ask)

    def _files_read(self) -> None:
        """Speaks once for each reading of the files."""
        files = self._data.opened.files if self._data.job is None else None
        if files is not self._files:
            self._files = files
            self._after_conflicts = None
            self._offer_withheld()
            self._offer_lost()
            self._offer_conflicts()
            self._messages.clear(_UNUSED)
            if files is not None and files.warnings:
                self._messages.say(_UNUSED, " ".join(files.warnings[:2]))

    def _edited(self) -> None:
        if self._had_conflicts:
            self._offer_conflicts()

    def _offer_withheld(self) -> None:
        data, files = self._data, self._files
        waiting = anchors.withheld(data.annotations, files) if files else []
        self._messages.clear(_WITHHELD)
        if files is None or not waiting:
            return

        def use() -> None:
            data.annotate(
                "use labels", anchors.with_changed_sound_accepted(data.annotations, files)
            )

        def discard() -> None:
            data.annotate("discard edits", data.annotations.with_records(dict.fromkeys(waiting)))

        names = {recording.name for recording in files.recordings}
        actions: dict[str, Callable[[], object]] = {"Discard them": discard}
        if any(anchors.former_name(name) in names for _, name in waiting):
            actions = {"Use them at their old times": use, **actions}
        self._messages.say(_WITHHELD, settling.withheld_note(data.annotations, files), **actions)

    def _offer_lost(self) -> None:
        data, dataset, files = self._data, self._data.current, self._files
        self._messages.clear(_LOST)
        if dataset is None or files is None:
            return
        lost = dataset.lost_work(files)
        if not lost:
            return

        def restore() -> None:
            annotations = exported_work.restored(dataset.exported, dataset.annotations, files, lost)
            data.annotate("restore edits", annotations)
            self._messages.clear("label")  # Its tier may be back.
            self._offer_conflicts()

        def forget() -> None:
            dataset.exported = dataset.exported.with_records(dict.fromkeys(lost))

        actions = {"Restore my work": restore, "Use the files'": forget}
        self._messages.say(_LOST, exported_work.lost_note(lost), **actions)

    def _offer_conflicts(self) -> None:
        """One at a time, since the right side may differ from one interval to the next."""
        corpus = self._data.corpus if self._files else None
        conflicts = settling.conflicts_in(corpus) if corpus else []
        self._messages.clear(_CONFLICTS)
        if not conflicts:
            then = self._after_conflicts
            self._after_conflicts = None
            self._had_conflicts &= corpus is not None
            if then is not None:
                then()
            return
        self._had_conflicts = True
        actions: dict[str, Callable[[], object]] = {
            "Keep mine": partial(self._resolve, conflicts[:1], "mine"),
            "Use the file's": partial(self._resolve, conflicts[:1], "files"),
        }
        if len(conflicts) > 1:
            actions["Keep all mine"] = partial(self._resolve, conflicts, "mine")
            actions["Use all the files'"] = partial(self._resolve, conflicts, "files")
        self._messages.say(_CONFLICTS, settling.conflict_note(conflicts), **actions)

    def _resolve(self, conflicts: Sequence[settling.Conflict], keep: settling.Side) -> None:
        data = self._data
        if self._files is not None:
            resolved = settling.resolved(data.annotations, self._files, conflicts, keep)
            data.annotate("choice of label", resolved)
