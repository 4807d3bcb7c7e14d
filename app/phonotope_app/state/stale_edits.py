"""Tells the user of edited tiers that no longer go with the files, and offers the choices."""

from collections.abc import Callable, Sequence
from functools import partial

from phonotope.data.corpus import anchors, annotations
from phonotope.data.corpus.recordings import Corpus
from phonotope_app.state.data import Data, Layers
from phonotope_app.state.messages import Messages

_ORPHANED, _OUTDATED = "orphaned edits", "outdated edits"


class StaleEdits:
    def __init__(self, data: Data, messages: Messages) -> None:
        self._data, self._messages = data, messages
        self._files: Corpus | None = None
        data.changed.connect(self._check)

    @property
    def _layers(self) -> Layers:
        return list(self._data.options.get(annotations.OPTION) or ())

    def _check(self) -> None:
        """Once for each reading of the files."""
        files = self._data.opened.files if self._data.job is None else None
        if files is self._files:
            return
        self._files = files
        for topic in (_ORPHANED, _OUTDATED):
            self._messages.clear(topic)
        if files is None:
            return
        if edits := anchors.orphaned(self._layers, files):
            discard = self._change("discard edits", partial(anchors.discarded, edits=edits))
            self._messages.say(_ORPHANED, anchors.orphaned_note(edits), **{"Discard them": discard})
        if edits := anchors.outdated(self._layers, files)[0]:
            self._offer_the_files(edits, files)

    def _offer_the_files(self, edits: Sequence[anchors.Edit], files: Corpus) -> None:
        discard = partial(anchors.discarded, edits=edits)
        keep = partial(anchors.settled, edits=edits, files=files)
        actions = {
            "Use the files' labels": self._change("discard edits", discard),
            "Keep my edits": self._change("keep edits", keep),
        }
        self._messages.say(_OUTDATED, anchors.outdated_note(edits), **actions)

    def _change(self, title: str, changed: Callable[[Layers], Layers]) -> Callable[[], None]:
        return lambda: self._data.annotate(title, changed(self._layers))
