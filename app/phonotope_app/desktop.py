"""Adds Phonotope to the desktop's applications, with its icon and its project file type.

Everything is written below the user's home, so no administrator is needed.
"""

import platform
import plistlib
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import platformdirs

from phonotope import __version__
from phonotope.base.atomic import replacing, writing
from phonotope.store.project import SUFFIX

MIME_TYPE = "application/x-phonotope"

_ICON = Path(__file__).with_name("widgets") / "phonotope.svg"
_MODULE = "-m", "phonotope_app.launch"
_MIME_INFO = f"""<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="{MIME_TYPE}">
    <comment>Phonotope project</comment>
    <icon name="phonotope"/>
    <glob pattern="*{SUFFIX}"/>
  </mime-type>
</mime-info>
"""


def add_launcher() -> list[Path]:
    """The files that were written."""
    if sys.platform == "darwin":
        return add_macos_bundle(Path.home() / "Applications")
    if sys.platform == "win32":
        return _add_windows_shortcut()
    return add_desktop_entry(platformdirs.user_data_path())


def add_desktop_entry(data: Path) -> list[Path]:
    """For Linux, by the freedesktop.org specifications. `data` is usually ~/.local/share."""
    entry = {
        "Type": "Application",
        "Name": "Phonotope",
        "Comment": "Watch, hear and compare prototype-based models of speech",
        "Exec": " ".join([_desktop_quoted(sys.executable), *_MODULE, "%F"]),
        "Icon": "phonotope",
        "Terminal": "false",
        "Categories": "Education;Science;",
        "MimeType": f"{MIME_TYPE};",
        "StartupWMClass": "Phonotope",
    }
    lines = ["[Desktop Entry]", *(f"{key}={value}" for key, value in entry.items()), ""]
    written = [
        _write(data / "applications" / "phonotope.desktop", "\n".join(lines).encode()),
        _write(data / "icons/hicolor/scalable/apps/phonotope.svg", _ICON.read_bytes()),
        _write(data / "mime/packages/phonotope.xml", _MIME_INFO.encode()),
    ]
    indexers = {"update-mime-database": "mime", "update-desktop-database": "applications"}
    for program, folder in indexers.items():
        executable = shutil.which(program)
        if executable:
            subprocess.run([executable, data / folder], capture_output=True, check=False)
    return written


def add_macos_bundle(applications: Path) -> list[Path]:
    contents = applications / "Phonotope.app" / "Contents"
    project = {
        "CFBundleTypeName": "Phonotope project",
        "CFBundleTypeRole": "Editor",
        "CFBundleTypeExtensions": [SUFFIX.removeprefix(".")],
    }
    info = {
        "CFBundleName": "Phonotope",
        "CFBundleIdentifier": "org.phonotope.launcher",
        "CFBundleShortVersionString": __version__,
        "CFBundlePackageType": "APPL",
        "CFBundleExecutable": "phonotope",
        "CFBundleIconFile": "phonotope.icns",
        "CFBundleDocumentTypes": [project],
        # Without this, macOS starts a bundle whose program is a script under Rosetta.
        "LSArchitecturePriority": [platform.machine()],
        "NSMicrophoneUsageDescription": "To record takes, and to let a model listen.",
    }
    script = f'#!/bin/sh\nexec {shlex.join([sys.executable, *_MODULE])} "$@"\n'
    program = _write(contents / "MacOS" / "phonotope", script.encode())
    program.chmod(0o755)
    icon = _write_icon(contents / "Resources" / "phonotope.icns")
    return [program, icon, _write(contents / "Info.plist", plistlib.dumps(info))]


def _add_windows_shortcut() -> list[Path]:
    if sys.platform != "win32":
        raise NotImplementedError
    import os
    import sysconfig
    import winreg

    from PySide6.QtCore import QFile

    from phonotope.base.folders import state_folder
    from phonotope.errors import InputError

    program = Path(sysconfig.get_path("scripts"), "phonotope-window.exe")
    link = Path(os.environ["APPDATA"], "Microsoft/Windows/Start Menu/Programs/Phonotope.lnk")
    link.unlink(missing_ok=True)
    if not program.exists() or not QFile.link(str(program), str(link)):
        raise InputError(f"A shortcut to {program} could not be made.")
    icon = _write_icon(state_folder("window") / "phonotope.ico")
    values = {
        SUFFIX: "Phonotope.Project",
        "Phonotope.Project": "Phonotope project",
        r"Phonotope.Project\DefaultIcon": str(icon),
        r"Phonotope.Project\shell\open\command": f'"{program}" "%1"',
    }
    for key, value in values.items():
        winreg.SetValue(winreg.HKEY_CURRENT_USER, rf"Software\Classes\{key}", winreg.REG_SZ, value)
    return [link, icon]


def _desktop_quoted(word: str) -> str:
    """An argument of an Exec key, which is unescaped twice: as a string, then as a command."""
    escaped = "".join(f"\\{letter}" if letter in '"`$\\' else letter for letter in word)
    return '"' + escaped.replace("\\", "\\\\").replace("%", "%%") + '"'


def _write(path: Path, content: bytes) -> Path:
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as temporary:
        temporary.write_bytes(content)
    return path


def _write_icon(path: Path) -> Path:
    """In the format that the suffix names."""
    import io

    from PIL import Image
    from PySide6.QtGui import QImage

    drawn = QImage(str(_ICON)).convertToFormat(QImage.Format.Format_RGBA8888)
    picture = Image.frombytes("RGBA", (drawn.width(), drawn.height()), bytes(drawn.constBits()))
    picture.save(content := io.BytesIO(), path.suffix.removeprefix("."))
    return _write(path, content.getvalue())
