"""The undo stack, through which every change to the project goes."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from psygnal import Signal

from phonotope.errors import InputError

MAX_CHANGES = 500


@dataclass(frozen=True)
class UndoStep:
    """One entry of the undo stack: how to make a change to the project, and how to revert it."""

    title: str
    """Follows "Undo" in the menu, as in "Undo rename"."""
    apply: Callable[[], object]
    revert: Callable[[], object]
    merge_key: Hashable = None
    """Successive changes with the same key, such as the keystrokes of a note, undo as one."""


class UndoStack:
    changed = Signal()
    """A change was made, undone or redone, so the project differs from what it was."""

    def __init__(self) -> None:
        self._done: list[UndoStep] = []
        self._undone: list[UndoStep] = []

    @property
    def undo_title(self) -> str:
        """The title of the change that `undo` would revert; empty if there is none."""
        return self._done[-1].title if self._done else ""

    @property
    def redo_title(self) -> str:
        if self._undone:
            return self._undone[-1].title
        return ""

    def do(
        self,
        title: str,
        apply: Callable[[], object],
        revert: Callable[[], object],
        *,
        merge_key: Hashable = None,
    ) -> None:
        """Call `apply` now, and remember both functions. If it raises, nothing is remembered."""
        apply()
        change = UndoStep(title, apply, revert, merge_key)
        merges = merge_key is not None and not self._undone
        if merges and self._done and self._done[-1].merge_key == merge_key:
            change = replace(change, revert=self._done.pop().revert)
        self._done = [*self._done[1 - MAX_CHANGES :], change]
        self._undone = []
        self.changed.emit()

    def assign(
        self,
        title: str,
        target: object,
        values: Mapping[str, Any],
        notify: Callable[[], object],
        *,
        merge_key: Hashable = None,
    ) -> None:
        """Set attributes of `target`. `notify` is called after that, and after undo and redo."""

        def put(chosen: Mapping[str, Any]) -> None:
            for name, value in chosen.items():
                setattr(target, name, value)
            notify()

        old = {name: getattr(target, name) for name in values}
        self.do(title, partial(put, values), partial(put, old), merge_key=merge_key)

    def undo(self) -> None:
        if self._done:
            self._done[-1].revert()
            self._undone.append(self._done.pop())
            self.changed.emit()

    def undo_of_latest(self) -> Callable[[], None]:
        """A function that undoes the latest change, and refuses once other changes have followed.

        It is for the Undo button of a message, which may stay on screen while the user works on.
        """
        change = self._done[-1]

        def undo() -> None:
            if self._done and self._done[-1] is change:
                self.undo()
            elif any(step is change for step in self._done):
                raise InputError("Other changes have followed. Undo them first, in the Edit menu.")

        return undo

    def withdrawal_of_latest(self) -> Callable[[], None]:
        """A function that reverts the latest change, and forgets it as if it had not been made.

        Later changes stay, so they must not depend on it.
        """
        change = self._done[-1]

        def withdraw() -> None:
            self._done = [step for step in self._done if step is not change]
            change.revert()
            self.changed.emit()

        return withdraw

    def redo(self) -> None:
        if self._undone:
            self._undone[-1].apply()
            self._done.append(self._undone.pop())
            self.changed.emit()

    def clear(self) -> None:
        self._done, self._undone = [], []
