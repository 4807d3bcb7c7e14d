"""The projects that were opened last."""

import json
from contextlib import suppress
from pathlib import Path

from phonotope.base.atomic import replacing
from phonotope.base.folders import state_folder
from phonotope.errors import InputError

_MAX_PROJECTS = 8


def recent_projects() -> list[Path]:
    with suppress(OSError, ValueError, TypeError):
        return [Path(entry) for entry in json.loads(_file().read_text(encoding="ascii"))]
    return []


def remember_project(path: Path) -> None:
    paths = dict.fromkeys([path, *recent_projects()])
    with suppress(InputError), replacing(_file()) as temporary:
        temporary.write_text(
            json.dumps([str(recent) for recent in paths][:_MAX_PROJECTS]), encoding="ascii"
        )


def _file() -> Path:
    return state_folder("window") / "recent.json"
