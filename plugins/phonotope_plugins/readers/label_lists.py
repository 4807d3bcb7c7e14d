"""Label files that cover many recordings: HTK's MLF, and NIST's CTM and RTTM."""

from collections.abc import Callable
from pathlib import Path

from phonotope.plugin import InputError, Tier
from phonotope_plugins.readers.htk import read_mlf
from phonotope_plugins.readers.nist import read_ctm, read_rttm

LIST_READERS: dict[str, Callable[[Path], dict[str, dict[str, Tier]]]] = {
    ".ctm": read_ctm,
    ".mlf": read_mlf,
    ".rttm": read_rttm,
}
"""By suffix. Each gives the tiers of every recording that a file names."""


def read_label_list(path: Path, rate: int) -> dict[str, Tier]:
    """The tiers of a file that labels one recording. A corpus uses `LIST_READERS` instead."""
    recordings = LIST_READERS[path.suffix.lower()](path)
    if len(recordings) > 1:
        raise InputError(f"{path.name} labels {len(recordings)} recordings. Open their folder.")
    return next(iter(recordings.values()), {})
