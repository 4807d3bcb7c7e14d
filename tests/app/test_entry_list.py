"""The list of datasets or runs, as a widget."""

from PySide6.QtWidgets import QLineEdit

from phonotope_app.widgets.entry_list import EntryList, ListItem


def test_an_entry_may_arrive_while_another_is_being_renamed(qtbot):
    entries = EntryList("Runs", "", chosen=lambda index: None, renamed=lambda index, name: None)
    qtbot.addWidget(entries)
    entries.show()
    first, second = ListItem("folder", "First", ""), ListItem("folder", "Second", "Training")
    entries.show_entries([first], 0)
    entries.rename()
    entries.findChild(QLineEdit).setText("Half a na")

    entries.show_entries([first, second], 0)

    assert [entries.item(index).text() for index in range(entries.count())] == ["First", "Second"]
    assert entries.findChild(QLineEdit).text() == "Half a na"
