"""TIMIT's conventions."""

import re
from pathlib import Path

_CORE = """
    mdab0 mwbt0 felc0  mtas1 mwew0 fpas0  mjmp0 mlnt0 fpkt0  mlll0 mtls0 fjlm0
    mbpm0 mklt0 fnlp0  mcmj0 mjdh0 fmgd0  mgrt0 mnjm0 fdhc0  mjln0 mpam0 fmld0
"""
CORE_SPEAKERS = frozenset(_CORE.upper().split())
"""Two men and a woman from each dialect region."""

# NLTK's sample puts the region in the speaker's folder name.
_SPEAKER = re.compile(r"(?:dr\d-)?([mf][a-z]{3}\d+)", re.IGNORECASE)
_REGION = re.compile(r"dr\d", re.IGNORECASE)
_SENTENCE = re.compile(r"s[aix]\d+", re.IGNORECASE)


def speaker_of(path: Path, stem: str) -> str | None:
    """In upper case, so that two copies of the corpus agree. None if the path is not TIMIT's."""
    match = _SENTENCE.match(stem) and _SPEAKER.fullmatch(path.parent.name)
    return match[1].upper() if match else None


def dialect_of(path: Path) -> dict[str, str]:
    """{"dialect": "DR1"} and so on, if the path gives the speaker's dialect region."""
    match = _REGION.match(path.parent.name) or _REGION.fullmatch(path.parent.parent.name)
    if match:
        return {"dialect": match[0].upper()}
    return {}


def is_dialect_sentence(stem: str) -> bool:
    """Every speaker reads SA1 and SA2, so they would inflate a score."""
    return stem.lower() in ("sa1", "sa2")


def in_test_part(path: Path) -> bool:
    return "test" in (name.lower() for name in path.parts[-4:-2])
