"""Where Phonotope keeps its own files. PHONOTOPE_HOME moves them all under one folder."""

import os
from pathlib import Path

import platformdirs


def cache_folder(name: str) -> Path:
    """For what can be made again."""
    return _folder("cache", platformdirs.user_cache_path("phonotope"), name)


def state_folder(name: str) -> Path:
    """For what cannot: unsaved work, recent projects."""
    return _folder("state", platformdirs.user_data_path("phonotope"), name)


def _folder(kind: str, usual: Path, name: str) -> Path:
    home = os.environ.get("PHONOTOPE_HOME")
    root = Path(home, kind) if home else usual
    # Private: it holds the user's voice.
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    (root / name).mkdir(exist_ok=True)
    return root / name
