import configparser
import platform
import plistlib
import shlex
import sys

import numpy as np
from PIL import Image

from phonotope_app import desktop


def test_the_desktop_entry_starts_this_python_with_the_file(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "executable", "/my programs/100%/python")
    entry, icon, mime = desktop.add_desktop_entry(tmp_path)
    (parser := configparser.ConfigParser(interpolation=None)).read(entry)
    keys = parser["Desktop Entry"]
    command = shlex.split(keys["Exec"])
    assert command == ["/my programs/100%%/python", "-m", "phonotope_app.launch", "%F"]
    assert icon.stem == keys["Icon"] and keys["MimeType"].rstrip(";") in mime.read_text()


def test_the_macos_bundle_has_its_program_icon_and_file_type(tmp_path):
    program, icon, info = desktop.add_macos_bundle(tmp_path)
    keys = plistlib.loads(info.read_bytes())
    assert (program.name, icon.name) == (keys["CFBundleExecutable"], keys["CFBundleIconFile"])
    assert keys["CFBundleDocumentTypes"][0]["CFBundleTypeExtensions"] == ["phonotope"]
    assert keys["LSArchitecturePriority"] == [platform.machine()]
    assert len(np.unique(Image.open(icon))) > 10
