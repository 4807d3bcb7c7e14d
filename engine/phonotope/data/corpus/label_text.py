"""The text of labels: the form in which it is kept, and whether it names classes."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import islice

_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]")
_LABELS_EXAMINED = 500
_WORDS_IN_SENTENCE = 4
_LETTERS_IN_UNSPACED_WORD = 3
_UNSPACED_SCRIPTS = ("CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN")


def clean_label(text: str) -> str:
    """A label as Phonotope shows it. The file keeps its own spelling until the label is edited."""
    return unicodedata.normalize("NFC", text.strip())


def storable_label(typed: str) -> str:
    """The label that every format will read back. ELAN's XML cannot hold control characters."""
    return clean_label(_CONTROL_CHARACTER.sub(" ", typed.replace("\r\n", "\n")))


def are_sentences(labels: Iterable[str]) -> bool:
    """Whether a tier's labels are a transcript, as opposed to classes such as `high tone`.

    In a transcript, long labels hold most of the words, or most labels are phrases that differ.
    """
    examined = list(islice(labels, _LABELS_EXAMINED))
    lengths = [_word_count(label) for label in examined]
    in_sentences = sum(length for length in lengths if length >= _WORDS_IN_SENTENCE)
    phrases = {label for label, length in zip(examined, lengths, strict=True) if length > 1}
    return 2 * in_sentences > sum(lengths) or 2 * len(phrases) > len(examined)


def _word_count(label: str) -> int:
    """An estimate, for scripts that put no spaces between words."""
    if unicodedata.name(label[:1] or " ", "").startswith(_UNSPACED_SCRIPTS):
        return max(1, len(label) // _LETTERS_IN_UNSPACED_WORD)
    return len(label.split())
