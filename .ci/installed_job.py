"""The main job in the real window of an installed Phonotope. `main-job` runs it."""

from driver import Driver
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

import phonotope

application = QApplication([])
application.setAttribute(Qt.ApplicationAttribute.AA_DontUseNativeDialogs)
user = Driver()
user.press("English speech")
user.settle()
user.train("som")
assert user.chart("Map").scene.layers
for command, name in (("Save", "study.phonotope"), ("Export the model…", "exported.npz")):
    user.answer(name)
    user.command(command)
    user.settle()
recording, units = user.window.strip.state.recording, user.window.strip.state.answers.units
user.window.shut()

user = Driver()
user.open("study.phonotope")
assert user.chart("Map").scene.layers
page = user.open_manual()
assert "Explore speech" in (page.parent / "docs" / "explore.html").read_text("utf-8")
user.window.shut()
assert (phonotope.load("exported.npz").apply(recording.path) == units).all()
print("The installed window does the main job.")
