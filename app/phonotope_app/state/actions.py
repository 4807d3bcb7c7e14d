"""The registry of commands, which feeds the menus, toolbars, shortcuts and command search."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple, Protocol

from psygnal import Signal


class ActionState(NamedTuple):
    """How an action is shown at one moment."""

    title: str
    icon: str
    enabled: bool
    checked: bool | None


@dataclass(eq=False)
class Action:
    """One command. Whatever can vary is a function of the window's state."""

    changed = Signal(ActionState)

    name: str
    """An identifier such as "run.train", which users never see."""
    title: str | Callable[[], str]
    run: Callable[[], object]
    tooltip: str
    menu: str = field(default="", kw_only=True)
    """Such as "File" or "File/Export". Without a menu, only the search lists the action."""
    section: str = field(default="", kw_only=True)
    """A menu keeps the actions of a section together, and draws a line between sections."""
    shortcut: str = field(default="", kw_only=True)
    """As Qt writes keys, such as "Ctrl+Shift+E". Alternatives are separated by "; "."""
    icon: str | Callable[[], str] = field(default="", kw_only=True)
    """The name of a Material Design icon, such as "play"."""
    enabled: Callable[[], object] = field(default=lambda: True, kw_only=True)
    checked: Callable[[], bool] | None = field(default=None, kw_only=True)
    substitute: "Action | None" = field(default=None, init=False, repr=False)
    """While it is set, the menu item and the key stand for that action instead."""
    _shown: ActionState | None = field(default=None, init=False, repr=False)

    @property
    def state(self) -> ActionState:
        if self.substitute is not None:
            return self.substitute.state
        return ActionState(
            self.title if isinstance(self.title, str) else self.title(),
            self.icon if isinstance(self.icon, str) else self.icon(),
            bool(self.enabled()),
            self.checked() if self.checked else None,
        )

    def trigger(self) -> None:
        """Run the action if it applies now."""
        try:
            if (acting := self.substitute or self).enabled():
                acting.run()
        finally:
            # Always announced: a button that was clicked has toggled itself, rightly or not.
            self._shown = None
            self.refresh()

    def refresh(self) -> None:
        """Emit `changed` if the state is not the one that was last announced."""
        state = self.state
        if state != self._shown:
            self._shown = state
            self.changed.emit(state)


class Register(Protocol):
    def __call__(
        self,
        name: str,
        title: str | Callable[[], str],
        run: Callable[[], object],
        tooltip: str,
        shortcut: str = "",
        icon: str | Callable[[], str] = "",
        **more: Any,
    ) -> None: ...


class Actions:
    added = Signal(Action)

    def __init__(self) -> None:
        self._by_name: dict[str, Action] = {}
        self.search_sources: list[Callable[[], Iterable[Action]]] = []
        """Each lists further things for the search to find, such as the method's settings."""

    def __getitem__(self, name: str) -> Action:
        return self._by_name[name]

    def __contains__(self, name: str) -> bool:
        return name in self._by_name

    def __iter__(self) -> Iterator[Action]:
        return iter(list(self._by_name.values()))

    def add(self, action: Action) -> Action:
        if action.name in self._by_name:
            raise ValueError(f"The action {action.name} is already registered.")
        self._by_name[action.name] = action
        self.added.emit(action)
        return action

    def section(self, menu: str, part: str, /, **shared: Any) -> Register:
        """A function that registers actions in one section of a menu, with the `shared` fields."""

        def register(
            name: str,
            title: str | Callable[[], str],
            run: Callable[[], object],
            tooltip: str,
            shortcut: str = "",
            icon: str | Callable[[], str] = "",
            **more: Any,
        ) -> None:
            fields: dict[str, Any] = {"menu": menu, "section": part}
            fields.update({"shortcut": shortcut, "icon": icon, **shared, **more})
            self.add(Action(name, title, run, tooltip, **fields))

        return register

    def refresh(self) -> None:
        for action in self:
            action.refresh()

    def search(self, text: str) -> list[Action]:
        """The actions that mention every word: enabled ones first, then matches in the title."""
        words = text.casefold().split()
        matches = []
        for action in chain(self, *(source() for source in self.search_sources)):
            state = action.state
            title = state.title.casefold()
            described = f"{title} {action.menu} {action.tooltip}".casefold()
            if all(word in described for word in words):
                misses = sum(word not in title for word in words)
                starts = title.startswith(" ".join(words))
                matches.append(((not state.enabled, misses, not starts), action))
        return [action for _, action in sorted(matches, key=lambda pair: pair[0])]
