"""What the name of a table's column says about it."""

import re
from functools import lru_cache

# Phonotope's own tables say in these columns what the data knew of its rows.
SOUND_ID, SOUND_START, PART = "sound_id", "sound_start", "part"
LABEL_SOURCE = "label_source"
SPEAKER_SOURCE = "speaker_source"
EVIDENCE_COLUMNS = (SOUND_ID, SOUND_START, PART, LABEL_SOURCE, SPEAKER_SOURCE)
MODEL_LABELLED = "model-labelled"
GUESSED_FROM = "guessed from "

_NUMBERED = r"( ?(id|no|nr|num|number|code|name|index))?"
_SPEAKER = re.compile(r"(speaker|spkr?|talker|subj(ect)?|participant|informant)" + _NUMBERED)
_FILE = re.compile(r"((audio|wav|sound|file|path|recording|clip) ?){1,3}(name)?|fname")
_RECORDING = re.compile(rf"(file|recording|clip|utterance|utt|textgrid){_NUMBERED}")
_SESSION = re.compile(rf"(session|interview|conversation|source|stimulus|token){_NUMBERED}")
_IDENTIFIER = re.compile(
    r"(file|recording|utterance|utt|rep|repetition|take|trial|token|item|row|frame|session|block"
    rf"|sex|gender|type|group|dialect|fold|correct|date){_NUMBERED}"
    r"|(.* )?id|index|idx|no|nr|rownames|unnamed( \d+)*|"
)
_LABELS = ("label", "class", "target", "vowel", "phone", "phoneme", "language", "digit")
_LABELS_IN_ORDER = (*_LABELS, "species", "category", "word")
_LABEL = re.compile(f"({'|'.join(_LABELS_IN_ORDER)})s?{_NUMBERED}")
_TIME = r"((t|time|seg|segment|phone|vowel|token) ?)?({})( ?time)?( (m?s|m?secs?|seconds))?"
INTERVAL_NAMES = [
    (re.compile(_TIME.format(start)), re.compile(_TIME.format(end)))
    for start, end in [
        ("start|begin|beg", "end|stop"),
        ("onset", "offset"),
        ("[xt] ?min", "[xt] ?max"),
    ]
]
"""Patterns for the `plain_name` of a start, and of its end."""
TIME_NAME = re.compile(_TIME.format("time|t|timestamp|midpoint|start|begin|beg"))
_FORMANT = r"(?<![a-z])f ?{}(?!\d)"
_MEASUREMENT = re.compile(
    r"(?<![a-z])([fbah] ?[0-6]|bw ?\d|dur(ation)?|pitch|intensity|int|db|energy|rms|amp(litude)?"
    r"|hnr|cpp|cog|vot|jitter|shimmer|tilt|mfcc ?\d*)(?![a-z]{2})"
)


@lru_cache(maxsize=1 << 14)  # Each name of a wide table is asked for several times.
def plain_name(name: str) -> str:
    """SpeakerID, speaker_id and Speaker.Id all give "speaker id"."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def is_speaker_name(name: str) -> bool:
    return _SPEAKER.fullmatch(plain_name(name)) is not None


def is_file_name(name: str) -> bool:
    """Whether a column of this name holds the path of a recording."""
    return _FILE.fullmatch(plain_name(name)) is not None


def is_recording_name(name: str) -> bool:
    """Whether a column of this name tells recordings apart, by their paths or otherwise."""
    return is_file_name(name) or _RECORDING.fullmatch(plain_name(name)) is not None


def may_name_items(name: str) -> bool:
    """Whether its values may be shared by all speakers, as the numbers of read sentences are."""
    return is_session_name(name) or plain_name(name).startswith("utt")


def is_session_name(name: str) -> bool:
    """Whether a column of this name holds something that rows of one recording share."""
    return _SESSION.fullmatch(plain_name(name)) is not None


def is_identifier_name(name: str) -> bool:
    """Whether whole numbers under this name count or code things, and measure nothing."""
    return _IDENTIFIER.fullmatch(plain_name(name)) is not None


def label_rank(name: str) -> int | None:
    """How well the name suits the label, from 0 for the best. None if it does not."""
    match = _LABEL.fullmatch(plain_name(name))
    if match:
        return _LABELS_IN_ORDER.index(match[1])
    return None


def are_formant_names(names: list[str]) -> bool:
    """Whether F1 and F2 are among these columns, and they are not just features f1, f2, … f9."""
    plain = [plain_name(name) for name in names]

    def has(number: int) -> bool:
        return any(map(re.compile(_FORMANT.format(number)).search, plain))

    return has(1) and has(2) and not has(7)


def is_measurement_name(name: str) -> bool:
    """Whether it names an acoustic measurement, such as `F1@20%`, `meanF0`, `B2` or `dur`."""
    return _MEASUREMENT.search(plain_name(name)) is not None
