"""Pronunciation dictionaries, and guesses for the words that they lack."""

import lzma
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from phonotope.base import registry
from phonotope.base.arrays import Array, Ints, sample_evenly
from phonotope.base.descriptors import BundledFile
from phonotope.base.readers import readers, reading, require_file
from phonotope.errors import InputError
from phonotope.numerics.context_rules import apply_rules, expanding_contexts, learn_rules
from phonotope.numerics.pieces import PieceAligner
from phonotope.phonetics.inventory import PhoneInventory
from phonotope.phonetics.phones import arpabet_to_ipa, is_noise, is_silence

Pronunciation = tuple[str, ...]
Entries = dict[str, list[Pronunciation]]

_MAX_PRONUNCIATIONS = 16
_MAX_PHONES_PER_LETTER = 2
_MAX_LETTERS = 40
_WORDS_FOR_PIECES = 3000
_WORDS_FOR_RULES = 20_000
_APOSTROPHES = str.maketrans("’‘`´", "''''")


def spelling_key(word: str) -> str:
    """The form under which a word is looked up."""
    return unicodedata.normalize("NFC", word.translate(_APOSTROPHES).lower())


def read_dictionary(path: Path, *, may_be_empty: bool = False) -> Entries:
    """The pronunciations of each word in a file, by the word's `spelling_key`."""
    require_file(path)
    known = readers("dictionary")
    with reading(path):
        lines = known.get(path.suffix.lower(), known[""]).load()(path)
    entries: Entries = {}
    for word, pronunciation in lines:
        pronunciations = entries.setdefault(spelling_key(word), [])
        if pronunciation not in pronunciations and len(pronunciations) < _MAX_PRONUNCIATIONS:
            pronunciations.append(pronunciation)
    if not entries and not may_be_empty:
        raise InputError(f"The dictionary {path.name} has no words.")
    return entries


@dataclass(frozen=True, eq=False)
class SpellingRules:
    """Dynamically Expanding Context from letters to phones (Kohonen, 1986).

    A letter is rewritten as none, one or two phones. Its rule looks at only as many neighbouring
    letters as the dictionary's words need in order to agree.
    """

    letters: Array
    """The alphabet, whose order numbers the letters."""
    productions: Array
    """What a letter may become: phones with spaces between them. The first is no phone."""
    keys: Array
    outputs: Array

    @classmethod
    def learn(cls, words: Sequence[tuple[str, Pronunciation]]) -> "SpellingRules":
        pairs = [(tuple(word), phones) for word, phones in words if len(word) <= _MAX_LETTERS]
        sample = [pairs[index] for index in sample_evenly(len(pairs), _WORDS_FOR_PIECES)]
        aligner = PieceAligner(sample, _MAX_PHONES_PER_LETTER)
        letters = np.array(sorted({letter for word, _ in pairs for letter in word}), str)
        numbers = {"": 0}
        wanted = [
            numbers.setdefault(" ".join(piece), len(numbers))
            for word, phones in pairs
            for piece in aligner.pieces(word, phones)
        ]
        contexts = [expanding_contexts(_numbered(word, letters)) for word, _ in pairs]
        all_contexts = np.concatenate([np.empty((0, 9), np.int32), *contexts])
        rules = learn_rules(all_contexts, np.array(wanted, int), np.zeros(len(wanted), int), 1)
        return cls(letters, np.array(list(numbers)), **rules)

    def pronounce(self, word: str) -> Pronunciation:
        """A letter that the dictionary never uses loses its accents, or else is silent."""
        alphabet = set(self.letters.tolist())
        letters = []
        for letter in word:
            if letter not in alphabet:
                letter = unicodedata.normalize("NFD", letter)[0]
            if letter in alphabet:
                letters.append(letter)
        contexts = expanding_contexts(_numbered(letters, self.letters))
        rules = {"keys": self.keys, "outputs": self.outputs}
        chosen = apply_rules(rules, contexts, np.zeros(len(letters), int))
        return tuple(" ".join(self.productions[chosen].tolist()).split())


def _numbered(letters: Iterable[str], alphabet: Array) -> Ints:
    return np.searchsorted(alphabet, np.array(list(letters), str))


class Dictionary:
    """The bundled English dictionary, the user's, or the user's additions to the English one."""

    def __init__(self, entries: Entries | None = None, corrections: Entries | None = None) -> None:
        """Entries in ARPAbet add to the English dictionary, or correct it.

        `corrections` are the user's for guessed words. They have no say in which language it is.
        """
        self._entries = entries or {}
        phones = {
            phone
            for pronunciations in self._entries.values()
            for pronunciation in pronunciations
            for phone in pronunciation
            if not (is_silence(phone) or is_noise(phone))
        }
        # A few plain letters, such as `s` and `n`, could be IPA as well.
        self.is_english = all(map(arpabet_to_ipa, phones)) and (
            all(map(str.isupper, phones)) or PhoneInventory(phones).alphabet == "arpabet"
        )
        self._is_lower_case = any(map(str.islower, phones)) and not any(map(str.isupper, phones))
        self._has_stress = any(phone[-1].isdigit() for phone in phones)
        self._entries = self._entries | (corrections or {})
        self.guesses: dict[str, Pronunciation] = {}
        """The words that have been guessed so far."""

    def look_up(self, word: str) -> tuple[Pronunciation, ...]:
        key = spelling_key(word)
        if key in self._entries:
            return tuple(self._entries[key])
        if self.is_english and key in self._english:
            return tuple(
                self._as_user_writes(text.split()) for text in self._english[key].split("\t")
            )
        return ()

    def guess(self, word: str) -> Pronunciation:
        """It is empty for a word of which the dictionary uses no letter."""
        key = spelling_key(word)
        if key not in self.guesses:
            phones = self._possessive(key) or self._rules.pronounce(key)
            self.guesses[key] = self._as_user_writes(phones)
        return self.guesses[key]

    def _as_user_writes(self, phones: Sequence[str]) -> Pronunciation:
        """CMUdict's phones in the form of the user's entries, so that one sound has one label."""
        if not (self.is_english and self._is_lower_case):
            return tuple(phones)
        return tuple(phone.lower().rstrip("" if self._has_stress else "012") for phone in phones)

    def _possessive(self, key: str) -> Pronunciation:
        if self.is_english and key.endswith("'s"):
            stems = self.look_up(key[:-2])
        else:
            stems = ()
        if not stems:
            return ()
        if stems[0][-1].upper() in ("S", "Z", "SH", "ZH", "CH", "JH"):
            return (*stems[0], "IH0", "Z")
        return (*stems[0], "S" if stems[0][-1].upper() in ("P", "T", "K", "F", "TH") else "Z")

    @cached_property
    def _english(self) -> dict[str, str]:
        """Each word's pronunciations, with tabs between them."""
        text = lzma.decompress(registry.find(BundledFile, "english-dictionary").path().read_bytes())
        return dict(line.split("\t", 1) for line in text.decode().splitlines())

    @cached_property
    def _rules(self) -> SpellingRules:
        if self.is_english:
            with np.load(registry.find(BundledFile, "english-spelling-rules").path()) as arrays:
                return SpellingRules(**arrays)
        words = [(word, phones[0]) for word, phones in self._entries.items() if word[0].isalpha()]
        return SpellingRules.learn(
            [words[at] for at in sample_evenly(len(words), _WORDS_FOR_RULES)]
        )
