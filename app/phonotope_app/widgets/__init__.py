"""Widgets that know nothing of the workspace."""

import os

# pyqtgraph would otherwise take a PyQt that is installed beside PySide6.
os.environ["PYQTGRAPH_QT_LIB"] = "PySide6"
