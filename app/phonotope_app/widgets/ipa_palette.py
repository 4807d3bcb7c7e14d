"""A text field for labels, with a palette of IPA symbols."""

import unicodedata

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QAction, QKeyEvent, QKeySequence
from PySide6.QtWidgets import (
    QAbstractItemView,
    QApplication,
    QLineEdit,
    QTableWidget,
    QTableWidgetItem,
    QWidget,
)

from phonotope_app.widgets.basic import tip
from phonotope_app.widgets.theme import icon

_SYMBOLS = {
    "Close vowels": "iyɨʉɯuɪʏʊeøɘɵɤo",
    "Open vowels": "əɚɛœɜɝɞʌɔæɐaɶɑɒ",
    "Plosives": "pbtdʈɖcɟkɡqɢʡʔ",
    "Nasals, trills, taps": "mɱnɳɲŋɴʙrʀⱱɾɽɺ",
    "Fricatives": "ɸβfvθðszʃʒʂʐɕʑ",
    "More fricatives": "çʝxɣχʁħʕʜʢhɦɬɮʍ",
    "Approximants": "ʋɹɻjɰwɥlɫɭʎʟ",
    "Clicks, implosives": "ʘǀǃǂǁɓɗʄɠʛʼ",
    "Length, stress, release": "ːˑˈˌʰʱʷʲˠˤⁿˡ˞\u031a",
    "Diacritics": "\u0303\u0325\u032c\u0329\u032f\u032a\u0324\u0330\u031f\u0320\u031d\u031e\u0361",
    "Tones": "˥˦˧˨˩\u030b\u0301\u0304\u0300\u030f\u030c\u0302ꜜꜛ",
}
_SYMBOL = Qt.ItemDataRole.UserRole


class IpaField(QLineEdit):
    """Its button, or the Down key, opens the palette."""

    def __init__(self, name: str, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.setAccessibleName(name)
        self.palette_popup: IpaPalette | None = None
        action = QAction(icon("alpha"), "IPA symbols", self)
        action.setToolTip(tip("IPA symbols (Down)"))
        action.setShortcut(QKeySequence("Down"))
        action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        action.triggered.connect(lambda: self.open_palette())
        self.addAction(action, QLineEdit.ActionPosition.TrailingPosition)

    def open_palette(self) -> None:
        popup = self.palette_popup = self.palette_popup or IpaPalette(self)
        corner = self.mapToGlobal(QPoint(0, 0))
        screen = self.screen().availableGeometry()
        x = max(screen.left(), min(corner.x(), screen.right() - popup.width()))
        above = corner.y() - popup.height()
        popup.move(x, above if above >= screen.top() else corner.y() + self.height())
        popup.show()
        popup.setFocus()


class IpaPalette(QTableWidget):
    """A click or Enter types a symbol into the field. With Shift, the palette stays open."""

    def __init__(self, field: QLineEdit) -> None:
        super().__init__(len(_SYMBOLS), max(map(len, _SYMBOLS.values())), field)
        self._field = field
        self.setWindowFlags(Qt.WindowType.Popup)
        self.setAccessibleName("IPA symbols")
        self.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalHeaderLabels(list(_SYMBOLS))
        font = self.font()
        font.setPointSizeF(1.35 * font.pointSizeF())
        for row, symbols in enumerate(_SYMBOLS.values()):
            for column, symbol in enumerate(symbols):
                item = QTableWidgetItem(f"◌{symbol}" if unicodedata.combining(symbol) else symbol)
                item.setData(_SYMBOL, symbol)
                item.setFont(font)
                item.setTextAlignment(Qt.AlignmentFlag.AlignCenter)
                item.setToolTip(tip(unicodedata.name(symbol).capitalize()))
                self.setItem(row, column, item)
        across = self.horizontalHeader()
        down = self.verticalHeader()
        across.hide()
        for header in (across, down):
            header.setDefaultSectionSize(round(1.8 * self.fontMetrics().height()))
            header.setSectionResizeMode(header.ResizeMode.Fixed)
        self.setFixedSize(across.length() + down.sizeHint().width() + 2, down.length() + 2)
        self.setCurrentCell(0, 0)
        self.itemClicked.connect(self._type)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.hide()
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Space):
            self._type(self.currentItem())
        else:
            super().keyPressEvent(event)

    def _type(self, item: QTableWidgetItem | None) -> None:
        if item is not None:
            self._field.insert(item.data(_SYMBOL))
        if not QApplication.keyboardModifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.hide()
