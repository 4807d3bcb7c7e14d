"""The window's colours, style sheet and icons, in a light and a dark version."""

import os
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from string import Template
from typing import Any, Literal

from psygnal import Signal
from PySide6.QtCore import QRect, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontInfo, QGuiApplication, QIcon, QPainter, QPalette
from PySide6.QtWidgets import QApplication, QProxyStyle, QStyle, QStyleOptionHeader

Mode = Literal["system", "light", "dark"]
Ink = Literal["ink", "muted", "accent", "on_accent", "error"]

APPLICATION_ICON = Path(__file__).with_name("phonotope.svg")


@dataclass(frozen=True)
class Colours:
    """Text in ink, muted, accent or error has a contrast of 4.5:1 or more on each background."""

    paper: str
    """The background of plots, lists and fields."""
    panel: str
    """The background of the window."""
    hover: str
    selected: str
    ink: str
    muted: str
    accent: str
    error: str
    on_accent: str
    """Text on the accent colour."""
    border: str
    disabled: str


LIGHT = Colours(
    paper="#ffffff",
    panel="#f3f4f6",
    hover="#e6e9ed",
    selected="#d9e8f7",
    ink="#1b1f24",
    muted="#555e69",
    accent="#0b62b3",
    error="#b3261e",
    on_accent="#ffffff",
    border="#d0d5dc",
    disabled="#98a0aa",
)
DARK = Colours(
    paper="#181b1f",
    panel="#23272d",
    hover="#30353d",
    selected="#233f5c",
    ink="#e8eaed",
    muted="#aab2bd",
    accent="#74b6f7",
    error="#ff9c91",
    on_accent="#0c1a28",
    border="#3d434c",
    disabled="#6c747f",
)


def _palette(colours: Colours) -> QPalette:
    role = QPalette.ColorRole
    palette = QPalette(QColor(colours.panel), QColor(colours.panel))
    texts = role.WindowText, role.Text, role.ButtonText, role.ToolTipText
    roles = {
        **dict.fromkeys(texts, colours.ink),
        **dict.fromkeys((role.Base, role.ToolTipBase), colours.paper),
        **dict.fromkeys((role.Highlight, role.Accent, role.Link), colours.accent),
        role.AlternateBase: colours.panel,
        role.HighlightedText: colours.on_accent,
        role.PlaceholderText: colours.muted,
        role.Mid: colours.border,
    }
    for role_name, colour in roles.items():
        palette.setColor(role_name, QColor(colour))
    palette.setColor(QPalette.ColorGroup.Disabled, role.Base, QColor(colours.panel))
    for role_name in texts:
        palette.setColor(QPalette.ColorGroup.Disabled, role_name, QColor(colours.disabled))
    return palette


class _Style(QProxyStyle):
    """Fusion, with outlines that can be seen: for check boxes, and for fields on a dark panel.

    A heading's arrow points up for an ascending sort, on every system.
    """

    def drawPrimitive(
        self, element: QStyle.PrimitiveElement, option: Any, painter: QPainter, widget: Any = None
    ) -> None:
        if element == QStyle.PrimitiveElement.PE_IndicatorHeaderArrow:
            # Qt calls an ascending sort "SortDown", and on Linux Fusion draws it so.
            ascending = option.sortIndicator == QStyleOptionHeader.SortIndicator.SortDown
            arrows = QStyle.PrimitiveElement
            if ascending:
                element = arrows.PE_IndicatorArrowUp
            else:
                element = arrows.PE_IndicatorArrowDown
        super().drawPrimitive(element, option, painter, widget)
        if element == QStyle.PrimitiveElement.PE_IndicatorCheckBox:
            enabled = option.state & QStyle.StateFlag.State_Enabled
            _outline(
                painter, option.rect, theme.colours.muted if enabled else theme.colours.border, 0
            )
        elif element == QStyle.PrimitiveElement.PE_FrameLineEdit:
            _outline_field(painter, option)

    def drawComplexControl(
        self, control: QStyle.ComplexControl, option: Any, painter: QPainter, widget: Any = None
    ) -> None:
        super().drawComplexControl(control, option, painter, widget)
        if control in (QStyle.ComplexControl.CC_SpinBox, QStyle.ComplexControl.CC_ComboBox):
            _outline_field(painter, option)


def _outline_field(painter: QPainter, option: Any) -> None:
    """A field with the focus keeps Fusion's own outline, in the accent colour."""
    if theme.dark and not option.state & QStyle.StateFlag.State_HasFocus:
        _outline(painter, option.rect, DARK.border, 2)


def _outline(painter: QPainter, area: QRect, colour: str, radius: int) -> None:
    painter.save()
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(QColor(colour))
    painter.setBrush(Qt.BrushStyle.NoBrush)
    painter.drawRoundedRect(QRectF(area).adjusted(0.5, 0.5, -0.5, -0.5), radius, radius)
    painter.restore()


def _for_ipa(font: QFont) -> QFont:
    """DejaVu Sans, the usual font on Linux, anchors the tilde of ɔ̃ and ɛ̃ far below the letter."""
    if QFontInfo(font).family().startswith("DejaVu Sans"):
        with suppress(TypeError):  # PySide6 6.8.0 has no way to make a tag.
            font.setFeature(QFont.Tag("mark"), 0)
    return font


class Theme:
    """There is one, `theme`, because Qt has one palette for the whole application."""

    changed = Signal()

    def __init__(self) -> None:
        self.mode: Mode = "system"
        self.colours = LIGHT
        self._started = False
        # Icons hold these objects, so that changing them in place recolours every icon.
        self._inks = {name: QColor(colour) for name, colour in asdict(LIGHT).items()}

    @property
    def dark(self) -> bool:
        return self.colours is DARK

    def apply(self, mode: Mode) -> None:
        application = QApplication.instance()
        hints = QGuiApplication.styleHints()
        assert isinstance(application, QApplication)
        first = not self._started
        self._started = True
        self.mode = mode
        if first:
            application.setAttribute(
                Qt.ApplicationAttribute.AA_UseStyleSheetPropagationInWidgetStyles
            )
            application.setStyle(_Style("Fusion"))
            application.setFont(_for_ipa(application.font()))
            application.setWindowIcon(QIcon(str(APPLICATION_ICON)))
            hints.colorSchemeChanged.connect(lambda _: self.apply(self.mode))
        system_is_dark = hints.colorScheme() == Qt.ColorScheme.Dark
        if mode == "dark" or (mode == "system" and system_is_dark):
            colours = DARK
        else:
            colours = LIGHT
        if first or colours is not self.colours:
            self.colours = colours
            for name, colour in asdict(colours).items():
                self._inks[name].setRgba(QColor(colour).rgba())
            sheet = Template(Path(__file__).with_name("theme.qss").read_text(encoding="utf-8"))
            application.setPalette(_palette(colours))
            application.setStyleSheet(sheet.substitute(asdict(colours)))
            self.changed.emit()

    def icon(self, name: str, ink: Ink = "ink") -> QIcon:
        themed_icon: QIcon = _icon_font().icon(
            f"mdi6.{name}", color=self._inks[ink], color_disabled=self._inks["disabled"]
        )
        return themed_icon


@cache
def _icon_font() -> Any:
    """One of qtawesome's twelve fonts; `qtawesome.icon` would load them all at start-up."""
    os.environ["QT_API"] = "pyside6"
    import qtawesome

    folder = Path(qtawesome.__file__).with_name("fonts")
    font, names = (
        next(folder.glob(f"materialdesignicons6*.{suffix}")).name for suffix in ("ttf", "json")
    )
    return qtawesome.IconicFont(("mdi6", font, names))


theme = Theme()


def icon(name: str, ink: Ink = "ink") -> QIcon:
    """A Material Design icon, such as "play", which follows later changes of theme."""
    return theme.icon(name, ink)
