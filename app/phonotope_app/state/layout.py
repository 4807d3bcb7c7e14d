"""What the window shows and where. The preferences are remembered between starts."""

from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec
from psygnal import Signal

from phonotope.audio.spectrogram import SpectrogramSettings
from phonotope.base.atomic import replacing
from phonotope.base.folders import state_folder
from phonotope.errors import InputError

Panel = Literal["left", "right", "strip", "data"]
"""The data panel is the upper part of the left one."""
SidePage = Literal["Settings", "Selection", "Notes"]
ThemeMode = Literal["system", "light", "dark"]

DEFAULT_SIZES: dict[Panel, int] = {"left": 220, "right": 288, "strip": 184, "data": 330}
"""In pixels: the widths of the side panels, and the heights of the others."""
_DATA_PART = 0.48
"""Of a tall window, the datasets take this part of the left panel."""
_LABELLING_STRIP_HEIGHT = 330
"""In the Label tab, the strip is the picture."""


class Preferences(msgspec.Struct):
    theme: ThemeMode = "system"
    hidden: set[Panel] = set()
    sizes: dict[Panel, int] = {}
    """Of the panels that the user has resized."""
    geometry: bytes = b""
    """The window's, as Qt saves it."""
    spectrogram: SpectrogramSettings = SpectrogramSettings()


class Layout:
    changed = Signal()
    chart_wanted = Signal(str, str)
    """A tab, and the title of the chart that it is to show."""

    def __init__(self) -> None:
        self.preferences = Preferences()
        with suppress(OSError, msgspec.MsgspecError):
            self.preferences = msgspec.json.decode(_file().read_bytes(), type=Preferences)
        self.on_start_page = True
        self.tab = "Map"
        self.side_page: SidePage = "Settings"
        self.presenting = False

    def shows(self, panel: Panel) -> bool:
        """Whether the user wants it. An empty panel is hidden regardless."""
        return panel not in self.preferences.hidden

    def size(self, panel: Panel, room: int) -> int:
        """In pixels, of the `room` that it shares with its neighbours."""
        labelling = (panel, self.tab) == ("strip", "Label")
        if labelling:
            usual = _LABELLING_STRIP_HEIGHT
        else:
            usual = DEFAULT_SIZES[panel]
        if panel == "data":
            usual = max(usual, round(_DATA_PART * room))
        return self.preferences.sizes.get(panel, usual)

    def show_start_page(self) -> None:
        self.on_start_page, self.presenting = True, False
        self.changed.emit()

    def show_tab(self, title: str) -> None:
        self.tab = title
        self.on_start_page = False
        self.changed.emit()

    def show_chart(self, tab: str, title: str) -> None:
        self.chart_wanted.emit(tab, title)
        self.show_tab(tab)

    def show_side_page(self, page: SidePage) -> None:
        self.side_page = page
        self.changed.emit()

    def reveal_settings(self) -> None:
        """Bring the Settings panel into sight, whatever hides it."""
        self.preferences.hidden -= {"right"}
        self.on_start_page = False
        if self.tab == "Live":
            self.tab = "Codebook"
        self.show_side_page("Settings")

    def toggle(self, panel: Panel) -> None:
        self.preferences.hidden ^= {panel}
        self.changed.emit()

    def toggle_presenting(self) -> None:
        self.presenting = not self.presenting
        self.changed.emit()

    def set_theme(self, mode: ThemeMode) -> None:
        self.preferences.theme = mode
        self.changed.emit()

    def restore_defaults(self) -> None:
        self.preferences.hidden = set()
        self.preferences.sizes = {}
        self.changed.emit()

    def save(self) -> None:
        with suppress(InputError), replacing(_file()) as temporary:
            temporary.write_bytes(msgspec.json.encode(self.preferences))


def _file() -> Path:
    return state_folder("window") / "preferences.json"
