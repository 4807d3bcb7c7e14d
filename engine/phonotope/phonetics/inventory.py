"""What the labels of a tier are: their alphabet, and each one's IPA and broad class."""

import re
from collections.abc import Iterable, Mapping
from typing import Literal

from phonotope.errors import InputError
from phonotope.phonetics.phones import (
    BROAD_CLASSES,
    IPA_TO_ARPABET,
    SAMPA_TO_IPA,
    arpabet_to_ipa,
    broad_class,
    is_noise,
    is_silence,
    plain_ipa,
    sampa_to_ipa,
    without_word_position,
)

Alphabet = Literal["arpabet", "ipa", "sampa"]
"""The phone sets of the Montreal Forced Aligner are IPA or ARPAbet. "sampa" includes X-SAMPA."""

_MIN_PLACED_FRACTION = 0.8
_ONLY_IN_SAMPA = re.compile(r"[@{}\\`~]|_h|[A-Z]:|^[a-z][A-Z]$")
_ONLY_IN_ARPABET = re.compile(
    r"[aeiou]h|[aiu]x|[eiu][yw][012]|a[aeowy][012]|iy|uw|hh|jh|dx|nx|.cl", re.IGNORECASE
)
"""Spellings that no orthography and no other alphabet is likely to give a single phone."""
_IPA_TO_SAMPA = {ipa: symbol for symbol, ipa in reversed(SAMPA_TO_IPA.items())}


class PhoneInventory:
    """The labels of one tier, over a whole corpus.

    A label alone is ambiguous: `y` is a glide in ARPAbet and a vowel in IPA, and `E` may be a
    SAMPA vowel or a class of the user's own. The whole set therefore decides the alphabet.

    >>> inventory = PhoneInventory(["sil", "i:", "{", "tS", "xyz"], known_phones=True)
    >>> inventory.alphabet, inventory.ipa("{"), inventory.vowels, inventory.unplaced
    ('sampa', 'æ', ('i:', '{'), ('xyz',))

    `known_phones` says that the labels are phones, so the alphabet that fits best is taken even on
    weak evidence. `alphabet` and `meanings` are what the user says. `meanings` gives labels their
    IPA or one of the `BROAD_CLASSES`.
    """

    def __init__(
        self,
        labels: Iterable[str],
        *,
        known_phones: bool = False,
        alphabet: Alphabet | None = None,
        meanings: Mapping[str, str] | None = None,
    ) -> None:
        self.labels = tuple(dict.fromkeys(labels))
        self._meanings = dict(meanings or {})
        self._alphabet_is_stated = alphabet is not None
        self._spoken = [
            label
            for label in self.labels
            if not (is_silence(label) or is_noise(label) or label in self._meanings)
        ]
        self.alphabet = alphabet or _evident_alphabet(self._spoken)
        """None if the labels are not phones, as words and class names are not."""
        if self.alphabet is None and known_phones:
            self.alphabet = _best_fitting_alphabet(self._spoken)
        # In German SAMPA, as MAUS writes it, Q is the glottal stop and not the vowel of "lot".
        symbols = set(self.labels)
        self._is_german = bool(symbols & {"6", "C", "Y"}) and not symbols & {"{", "V", "D", "T"}

    def ipa(self, label: str) -> str:
        """The label in IPA. Silence, noise and a label that cannot be placed stay as they are."""
        if label in self._meanings:
            meaning = self._meanings[label]
            if meaning in BROAD_CLASSES:
                return label
            return meaning
        if self.alphabet is None or is_silence(label) or is_noise(label):
            return label
        if self.alphabet == "sampa":
            if label == "Q" and self._is_german:
                return "ʔ"
            return sampa_to_ipa(label) or label
        # Some corpora mix the two alphabets, so what one cannot read is left to the other.
        if self.alphabet == "arpabet" or label == "ng" or not _is_ipa(label):
            return arpabet_to_ipa(label) or label
        return without_word_position(label)

    def broad_class(self, label: str) -> str:
        """One of `BROAD_CLASSES`."""
        if self._meanings.get(label) in BROAD_CLASSES:
            return self._meanings[label]
        if self.alphabet is None and label not in self._meanings and not is_silence(label):
            return "other"
        return broad_class(self.ipa(label))

    @property
    def broad_classes(self) -> dict[str, str]:
        return {label: self.broad_class(label) for label in self.labels}

    @property
    def are_phones(self) -> bool:
        return self.alphabet is not None

    @property
    def vowels(self) -> tuple[str, ...]:
        return tuple(label for label in self.labels if self.broad_class(label) == "vowel")

    @property
    def unplaced(self) -> tuple[str, ...]:
        """The labels that are neither a phone of the alphabet, nor silence, nor noise."""
        return tuple(label for label in self._spoken if self.broad_class(label) == "other")

    def spelling_of(self, typed: str, replaced: str = "") -> str:
        """The label to store when the user types this, so that `æ` joins the class `ae`.

        An IPA vowel keeps the stress digit of the ARPAbet label that it replaces, unless that
        would make it another vowel, as `AH0` is `ə` and not `ʌ`.
        """
        label = self._in_alphabet(typed)
        stress = replaced[-1:]
        if label == typed or self.alphabet != "arpabet" or stress not in ("0", "1", "2"):
            return label
        stressed = label.rstrip("012") + stress
        is_same_vowel = self.broad_class(label) == "vowel" and self.ipa(stressed) == self.ipa(label)
        return stressed if is_same_vowel else label

    def _in_alphabet(self, typed: str) -> str:
        """Plain letters are left as typed unless the tier is surely ARPAbet.

        Among `s n ch`, which could be Spanish spelling, `i` is not taken for `iy`.
        """
        if typed in self.labels or is_silence(typed) or self.alphabet in (None, "ipa"):
            return typed
        if typed.isascii() and not self._is_surely_arpabet():
            return typed
        for label in self._spoken:
            if self.ipa(label) == typed:
                return label
        if self.alphabet == "sampa":
            return _in_sampa(typed)
        symbol = IPA_TO_ARPABET.get(plain_ipa(typed))
        if symbol is None or not self._is_surely_arpabet():
            return typed
        if typed.isascii() and arpabet_to_ipa(symbol) != typed:
            return typed  # `e` or `ai` may be a class of the user's own.
        if "".join(filter(arpabet_to_ipa, self._spoken)).isupper():
            return symbol.upper()
        return symbol

    def _is_surely_arpabet(self) -> bool:
        if self.alphabet != "arpabet":
            return False
        return self._alphabet_is_stated or any(map(_ONLY_IN_ARPABET.match, self._spoken))


def parse_meanings(text: str) -> dict[str, str]:
    """The `meanings` of an inventory, from text such as "oo=uː, ei=eɪ, V=vowel"."""
    meanings = {}
    for pair in re.sub(r"\s+=\s+", "=", text).replace(",", " ").split():
        label, _, meaning = pair.rpartition("=")
        if not label or (meaning not in BROAD_CLASSES and broad_class(meaning) == "other"):
            raise InputError(
                f"{pair!r} does not say what a label is. Write LABEL=IPA, as in oo=uː, or "
                f"LABEL=CLASS with one of: {', '.join(BROAD_CLASSES)}."
            )
        meanings[label] = meaning
    return meanings


def _evident_alphabet(labels: list[str]) -> Alphabet | None:
    """The alphabet that reads most labels, if some of them could hardly be anything else."""
    needed = _MIN_PLACED_FRACTION * len(labels)
    arpabet = [label for label in labels if arpabet_to_ipa(label)]
    others = [label for label in labels if not arpabet_to_ipa(label)]
    ipa = [label for label in labels if _is_ipa(label)]
    sampa = [label for label in labels if sampa_to_ipa(label)]
    if not "".join(labels).isascii():
        if len({*ipa, *arpabet}) < needed:
            return None
        # One IPA symbol typed into a large ARPAbet tier does not make `y` a vowel.
        if len(arpabet) > len(ipa) and len(arpabet) >= needed:
            return "arpabet"
        if len(sampa) > len(ipa) and _looks_like_sampa(sampa):
            return "sampa"
        return "ipa"
    if len(sampa) >= needed and len(sampa) > len(arpabet) and _looks_like_sampa(sampa):
        return "sampa"
    # LVQ_PAK's classes use ARPAbet's single letters for other sounds. Vowel studies reuse its
    # two-letter symbols (`ah` as in "hod"), but also have `oo`, `ei` and the like.
    foreign_vowels = any(len(label) > 1 and broad_class(label) == "vowel" for label in others)
    if len(arpabet) >= needed and any(len(label) > 1 for label in arpabet) and not foreign_vowels:
        return "arpabet"
    return None


def _looks_like_sampa(labels: list[str]) -> bool:
    """SAMPA has signs of its own, and tells vowels apart by case, as in `i`, `I`, `e` and `E`."""
    if any(map(_ONLY_IN_SAMPA.search, labels)):
        return True
    symbols = {label.rstrip(":") for label in labels}
    return len(symbols & set("aeiou")) >= 2 and len(symbols & set("AEIOUSZNTD")) >= 2


def _best_fitting_alphabet(labels: list[str]) -> Alphabet:
    """In a tie, plain letters are IPA."""
    placed: dict[Alphabet, int] = {
        "ipa": sum(map(_is_ipa, labels)),
        "arpabet": sum(arpabet_to_ipa(label) is not None for label in labels),
        "sampa": sum(sampa_to_ipa(label) is not None for label in labels),
    }
    if "".join(labels).isupper() and not _looks_like_sampa(labels):
        # Capitals throughout are a habit of spelling, and not SAMPA's other sounds.
        placed["sampa"] -= sum(len(label) > 1 for label in labels)
    return max(placed, key=placed.__getitem__)


def _is_ipa(label: str) -> bool:
    return broad_class(without_word_position(label)) != "other"


def _in_sampa(ipa: str) -> str:
    """The phone in X-SAMPA, or as it is if some letter has no symbol."""
    symbols = [_IPA_TO_SAMPA.get(letter) for letter in plain_ipa(ipa)]
    if None in symbols:
        return ipa
    return "".join(filter(None, symbols))
