"""Files from Debian packages, which are downloaded and unpacked but not installed."""

import os
import re
import subprocess
import tempfile
from pathlib import Path

from phonotope.base.folders import cache_folder
from phonotope.base.readers import suffixes

_NOT_SPEECH = re.compile(r"beep(err)?|(a|de)scending-2tone|tt-monkeys|confbridge-(join|leave)")


def unpacked(package: str) -> Path:
    """The folder that holds a package's files. PHONOTOPE_DEBIAN_PACKAGES names its parent."""
    parent = Path(os.environ.get("PHONOTOPE_DEBIAN_PACKAGES") or cache_folder("debian"))
    if not (parent / package).is_dir():
        parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=parent) as name:
            scratch = Path(name)
            subprocess.run(["apt-get", "download", package], cwd=scratch, check=True)
            archive = next(scratch.glob("*.deb"))
            subprocess.run(["dpkg-deb", "--extract", archive, scratch / package], check=True)
            (scratch / package).rename(parent / package)
    return parent / package


def speech_files(package: str) -> list[Path]:
    """A package's recordings, sorted, without links, silences, beeps and tones."""
    audio = suffixes("audio")
    return sorted(
        path
        for path in unpacked(package).rglob("*")
        if path.suffix.lower() in audio
        and not path.is_symlink()
        and path.stat().st_size
        and path.parent.name != "silence"
        and not _NOT_SPEECH.fullmatch(path.stem)
    )
