"""Reads a transcript, as people write it, into words with pronunciations."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice, product

from phonotope.alignment.dictionary import Dictionary, Pronunciation, spelling_key
from phonotope.alignment.english_numbers import number_readings
from phonotope.alignment.transcripts import PAUSE_SCORE, Word
from phonotope.phonetics.inventory import PhoneInventory
from phonotope.phonetics.phones import is_silence

NOISE = "spn"
"""The phone of a noise or of a word without a pronunciation, as in the Montreal Forced Aligner."""

_PAUSE_WITHIN_PHONES_SCORE = -80.0
"""In a transcript of phones, most places for a pause lie inside a word."""
_WORD_SEPARATORS = ("#", "|", "_", ".", ",", "sp", "‖")
_TOKEN = re.compile(
    r"\[[^\[\]\n]{1,60}\]|<[^<>\n]{1,60}>|\{[^{}\n]{1,60}\}|\(\([^()\n]{0,60}\)\)|\S+"
)
_BREAKS = re.compile(r"--+|[—–…]|\.\.+|(?<=[^\W\d])[,;:!?](?=\w)")
_TIME_STAMP = re.compile(r"\[\d+(:\d\d)+([.,]\d+)?\]|\b\d\d:\d\d:\d\d([.,]\d+)?")
_HYPHENS = re.compile(r"[-‐‑_/]")
_SPEAKER_LABEL = re.compile(r"^[ \t]*(\w[\w .]{0,24}):[ \t]", re.MULTILINE)
_ENGLISH_SIGNS = {"&": "and", "+": "plus", "=": "equals", "%": "percent", "@": "at"}
_ENGLISH_ABBREVIATIONS = {
    "dr": ("doctor", "drive"),
    "st": ("saint", "street"),
    "vs": ("versus",),
    "etc": ("et cetera",),
    "e.g": ("e. g.", "for example"),
    "i.e": ("i. e.", "that is"),
    "km": ("kilometers", "kilometer"),
    "kg": ("kilograms", "kilos"),
}
_MAX_PRONUNCIATIONS = 12
_MAX_ACRONYM_LETTERS = 5
_MAX_WORD_LENGTH = 100
_MIN_PHONE_SHARE = 0.9


def are_phones(texts: Iterable[str]) -> bool:
    """Whether nearly all that stands between the spaces of some transcripts is single phones."""
    counts = Counter(symbol for text in texts for symbol in text.split())
    symbols = [symbol for symbol in counts if symbol not in _WORD_SEPARATORS]
    symbols = [symbol for symbol in symbols if not is_silence(symbol)]
    inventory = PhoneInventory(symbols, known_phones=True)
    total = sum(counts[symbol] for symbol in symbols)
    unplaced = sum(counts[symbol] for symbol in inventory.unplaced)
    # Single capitals are the names of letters, as in a spelling task.
    are_letters = all(re.fullmatch("[A-Z]", symbol) for symbol in symbols)
    return len(symbols) > 2 and unplaced <= (1 - _MIN_PHONE_SHARE) * total and not are_letters


def phone_transcript(text: str) -> list[Word]:
    """Each symbol as a word of one phone.

    A symbol for silence marks a pause that is expected. A line break or a `#` makes one likelier.
    """
    words = []
    pause_score = _PAUSE_WITHIN_PHONES_SCORE
    for symbol in text.replace("\n", " # ").split():
        if symbol in _WORD_SEPARATORS:
            pause_score = max(pause_score, PAUSE_SCORE)
        elif is_silence(symbol):
            pause_score = 0
        else:
            words.append(Word(symbol, ((symbol,),), pause_score))
            pause_score = _PAUSE_WITHIN_PHONES_SCORE
    return words


def word_transcript(text: str, dictionary: Dictionary) -> list[Word]:
    """The words, in lower case and without the punctuation around them.

    A remark in brackets, such as `[laughs]`, stands for a noise.
    """
    text = _without_speaker_labels(_TIME_STAMP.sub("", unicodedata.normalize("NFC", text)))
    words = []
    for token in _TOKEN.findall(_BREAKS.sub(" ", text)):
        if token.startswith(("[", "<", "{", "((")) and token.endswith(("]", ">", "}", "))")):
            spoken = tuple(filter(_is_spoken, dictionary.look_up(token) or [(NOISE,)]))
            if spoken and not is_silence(token):
                words.append(Word(token, spoken))
        else:
            words += _words_of(token, dictionary)
    return words


def _without_speaker_labels(text: str) -> str:
    """Drop `Ann:` from the start of lines, where the same name opens several of them."""
    names = _SPEAKER_LABEL.findall(text)
    if len(names) == len(set(names)):
        return text
    return _SPEAKER_LABEL.sub("", text)


def _is_spoken(pronunciation: Pronunciation) -> bool:
    return not all(map(is_silence, pronunciation))


def _words_of(token: str, dictionary: Dictionary) -> Iterator[Word]:
    """A token is one word, unless only its parts are known, as with many hyphenated ones."""
    bare = _stripped(token, keep="$£€%")
    if dictionary.is_english and token in _ENGLISH_SIGNS:
        yield Word(token, dictionary.look_up(_ENGLISH_SIGNS[token]))
        return
    if not any(map(str.isalnum, bare)):
        return
    # An apostrophe may be a quotation mark, or part of a word such as "'em".
    for spelling in (_stripped(token, keep="'’$£€%"), bare):
        pronunciations = _known_pronunciations(spelling, dictionary)
        if pronunciations:
            if any(map(_is_spoken, pronunciations)):
                yield Word(spelling_key(spelling), tuple(filter(_is_spoken, pronunciations)))
            return
    parts = _HYPHENS.split(bare)
    if len(parts) == 1 and dictionary.is_english:
        marks = "".join(filter(_is_diacritic, bare))
        parts = re.findall(rf"\d+|(?:[^\W\d]|['’{marks}])+|&", bare)
    if len(parts) > 1:
        for part in parts:
            yield from _words_of(part, dictionary)
    else:
        yield Word(spelling_key(bare), _guessed_pronunciations(bare, dictionary))


def _stripped(token: str, keep: str) -> str:
    """Without the punctuation and symbols at either end, other than those in `keep`."""
    marks = {mark for mark in token if unicodedata.category(mark)[0] in "PSC"} - set(keep)
    return token.strip("".join(mark for mark in marks if not _is_diacritic(mark)))


def _is_diacritic(mark: str) -> bool:
    """A combining mark, or a tone letter such as ˥, which Unicode counts among the symbols."""
    is_modifier = unicodedata.name(mark, "").startswith("MODIFIER LETTER")
    return is_modifier or unicodedata.category(mark).startswith("M")


def _known_pronunciations(spelling: str, dictionary: Dictionary) -> tuple[Pronunciation, ...]:
    pronunciations = dictionary.look_up(spelling)
    if dictionary.is_english:
        key = spelling_key(spelling)
        readings = [*_ENGLISH_ABBREVIATIONS.get(key, ())]
        if not pronunciations:
            readings += number_readings(key)
        if re.fullmatch(r"([a-z]\.)+[a-z]", key) or (_may_be_acronym(spelling) and pronunciations):
            readings.append(_letter_by_letter(key))
        for reading in readings:
            pronunciations += _pronunciations_of_phrase(reading, dictionary)
    return tuple(dict.fromkeys(pronunciations))[:_MAX_PRONUNCIATIONS]


def _guessed_pronunciations(spelling: str, dictionary: Dictionary) -> tuple[Pronunciation, ...]:
    if len(spelling) > _MAX_WORD_LENGTH:
        return ((NOISE,),)
    pronunciations: tuple[Pronunciation, ...] = (dictionary.guess(spelling) or (NOISE,),)
    if dictionary.is_english and _may_be_acronym(spelling):
        pronunciations += _pronunciations_of_phrase(_letter_by_letter(spelling), dictionary)
    return pronunciations


def _may_be_acronym(spelling: str) -> bool:
    return re.fullmatch(f"[A-Z]{{2,{_MAX_ACRONYM_LETTERS}}}", spelling) is not None


def _letter_by_letter(spelling: str) -> str:
    """CMUdict lists the name of each letter with a full stop."""
    return " ".join(f"{letter}." for letter in spelling if letter.isalpha())


def _pronunciations_of_phrase(phrase: str, dictionary: Dictionary) -> tuple[Pronunciation, ...]:
    """At most two, so that a long number leaves room for its other readings."""
    choices = [dictionary.look_up(word) or [dictionary.guess(word)] for word in phrase.split()]
    return tuple(sum(parts, ()) for parts in islice(product(*choices), 2))
