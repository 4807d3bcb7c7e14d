"""Where the bundled files lie."""

from pathlib import Path

from phonotope_resources import EXAMPLES, MODELS


def english() -> Path:
    return EXAMPLES / "english"


def languages() -> Path:
    return EXAMPLES / "languages"


def czech_dutch() -> Path:
    return EXAMPLES / "czech-dutch"


def vowels() -> Path:
    return EXAMPLES / "vowels.csv"


def old_faithful() -> Path:
    return EXAMPLES / "old-faithful.csv"


def words() -> Path:
    return EXAMPLES / "words.csv"


def phone_map() -> Path:
    return MODELS / "phone-map.npz"


def phone_map_whisper() -> Path:
    return MODELS / "phone-map-whisper.npz"


def transcriber() -> Path:
    return MODELS / "transcriber.npz"


def codec() -> Path:
    return MODELS / "codec.npz"


def language_id() -> Path:
    return MODELS / "language-id.npz"


def aligner() -> Path:
    return MODELS / "aligner.npz"


def english_dictionary() -> Path:
    return MODELS / "cmudict.txt.xz"


def english_spelling_rules() -> Path:
    return MODELS / "cmudict-rules.npz"
