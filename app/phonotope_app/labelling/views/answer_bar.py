"""Labels on offer, each with a number key, and a field for any other label."""

from collections.abc import Sequence
from functools import partial

from psygnal import Signal
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QColor, QIcon, QKeyEvent, QKeySequence, QPainter, QPixmap
from PySide6.QtWidgets import QSizePolicy, QWidget

from phonotope_app.scenes.label_style import LabelStyle
from phonotope_app.widgets.basic import button, column, emphasised, given, row, tip
from phonotope_app.widgets.ipa_palette import IpaField

_MAX_LABEL_PIXELS = 90
_FIELD_HELP = (
    "Type a label and press Enter; Down opens the IPA symbols. To begin a label with a digit, "
    "press Shift+Space first."
)


def _swatch(colour: QColor) -> QIcon:
    pixmap = QPixmap(32, 32)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.fillRect(0, 0, 18, 32, colour)  # The rest sets it off from the text.
    return QIcon(pixmap)


class LabelField(IpaField):
    """While it is empty, Undo and Redo act on the project and not on its text."""

    def event(self, event: QEvent) -> bool:
        override = isinstance(event, QKeyEvent) and event.type() == QEvent.Type.ShortcutOverride
        if override and isinstance(event, QKeyEvent) and not self.text():
            keys = QKeySequence.StandardKey
            if event.matches(keys.Undo) or event.matches(keys.Redo):
                event.ignore()
                return True
        return super().event(event)


class _Field(LabelField):
    def __init__(self, bar: "AnswerBar") -> None:
        super().__init__("Label")
        self._bar = bar

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self.text() or not self._bar.take_key(event):
            super().keyPressEvent(event)


class AnswerBar(QWidget):
    """While the field is empty, a digit answers, Space replays, and Left and Right move."""

    answered = Signal(str)
    replayed = Signal()
    moved = Signal(int)

    def __init__(self, size: int, forward: str, forward_help: str, *, large: bool) -> None:
        super().__init__()
        self.labels: Sequence[str] = ()
        self.choices = [button("", partial(self._choose, index)) for index in range(size)]
        for choice_button in self.choices:
            choice_button.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            policy = choice_button.sizePolicy()
            policy.setRetainSizeWhenHidden(True)  # So that nothing moves under the pointer.
            choice_button.setSizePolicy(policy)
            if large:
                emphasised(choice_button, points=round(1.7 * self.font().pointSizeF()))
                choice_button.setMinimumHeight(3 * self.fontMetrics().height())
        self.field = given(_Field(self), placeholderText="Type a label", toolTip=tip(_FIELD_HELP))
        self.field.returnPressed.connect(self._typed)
        self.setFocusProxy(self.field)
        self.back = button("← Back", partial(self._move, -1), "The span before (Left)")
        others = (
            button("Play again", self._replay, "In its context, and then alone (Space)"),
            self.back,
            button(f"{forward} →", partial(self._move, 1), f"{forward_help} (Right)"),
        )
        choices = row(*self.choices)
        below = row(self.field, *others)
        below.setStretch(0, 1)
        layout = column(choices, below, into=self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(8)

    def offer(self, labels: Sequence[str], style: LabelStyle, verbs: Sequence[str] = ()) -> None:
        """`verbs` say what each choice does, such as "Keep"."""
        self.labels = labels
        for index, choice_button in enumerate(self.choices):
            choice_button.setVisible(index < len(labels))
            if index < len(labels):
                verb = f"{verbs[index]} " if verbs else ""
                text = style.text_of(labels[index])
                elide = Qt.TextElideMode.ElideRight
                short = choice_button.fontMetrics().elidedText(text, elide, _MAX_LABEL_PIXELS)
                choice_button.setText(f"{index + 1}:  {verb}{short}".replace("&", "&&"))
                choice_button.setAccessibleName(f"{verb or 'Answer '}{text}")
                choice_button.setToolTip(tip(f"{verb or 'Answer '}{labels[index]} ({index + 1})"))
                choice_button.setIcon(_swatch(QColor(*style.tints(labels)[index].tolist())))

    def take_key(self, event: QKeyEvent) -> bool:
        """Whether the key is one of the bar's, which has then been acted on."""
        digits = [str(index + 1) for index in range(len(self.choices))]
        plain = not event.modifiers() & ~Qt.KeyboardModifier.KeypadModifier
        steps = {Qt.Key.Key_Left.value: -1, Qt.Key.Key_Right.value: 1}
        if event.text() in digits:
            act = partial(self._choose, digits.index(event.text()))
        elif plain and event.key() in steps:
            act = partial(self._move, steps[event.key()])
        elif plain and event.key() == Qt.Key.Key_Space:
            act = partial(self._replay)
        else:
            return False
        if not event.isAutoRepeat():  # A key held down would answer spans that nobody heard.
            act()
        return True

    def _choose(self, index: int) -> None:
        if index < len(self.labels):
            self._answer(self.labels[index])

    def _typed(self) -> None:
        text = self.field.text().strip()
        if text:
            self._answer(text)

    def _answer(self, label: str) -> None:
        self.field.clear()
        self.answered.emit(label)

    def _move(self, step: int) -> None:
        self.field.clear()
        self.moved.emit(step)

    def _replay(self) -> None:
        self.replayed.emit()
