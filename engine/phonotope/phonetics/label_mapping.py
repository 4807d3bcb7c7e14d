"""Finds the class of a model that each label of a corpus stands for.

The folding of 61 phones to 39 is that of Lee and Hon (1989), "Speaker-independent phone
recognition using hidden Markov models".
"""

import unicodedata
from collections.abc import Iterable, Sequence

from phonotope.phonetics.inventory import PhoneInventory
from phonotope.phonetics.phones import (
    ARPABET_TO_IPA,
    IPA_TO_ARPABET,
    broad_class,
    is_noise,
    is_silence,
    plain_ipa,
    without_stress,
    without_word_position,
)
from phonotope.phonetics.trigraphs import from_trigraphs

_MERGED = {
    "aa": "ao",
    "ah": "ax ax-h",
    "er": "axr",
    "hh": "hv",
    "ih": "ix",
    "l": "el",
    "m": "em",
    "n": "en nx",
    "ng": "eng",
    "sh": "zh",
    "uw": "ux",
    "sil": "pcl tcl kcl bcl dcl gcl h# pau epi cl vcl",
}
FOLDED_TO_39 = {phone: kept for kept, phones in _MERGED.items() for phone in phones.split()}
"""The class of each TIMIT phone that loses its own. The glottal stop `q` has no class."""
_FOLDED_TO_48 = {"ax-h": "ax"} | {f"{stop}cl": "cl" for stop in "ptk"}
_FOLDED_TO_48 |= {f"{stop}cl": "vcl" for stop in "bdg"}
_CLOSURES_OF_48 = ("cl", "vcl")
_LENGTH_AND_ASPIRATION = str.maketrans("", "", "ːˑʰ\u032f")
_AMBIGUOUS_SILENCES = {"", "#", "_", "sp", "epi", "pause"}
"""Among words, languages or other classes, these may mean something else."""
_MIN_ENGLISH_FRACTION = 0.8


def map_labels(labels: Iterable[str], classes: Iterable[str]) -> dict[str, str]:
    """The class of a model that each label of a corpus stands for. Unknown labels are absent.

    Any labels match across Unicode normal forms, and across letter case unless case tells sounds
    apart, as in SAMPA. Where both sets are phones, they also match across stress digits, names of
    silence and alphabets, and a phone that the model lacks is folded into one that it has.
    """
    source, target = _inventory(labels), _inventory(classes)
    mapping = _by_spelling(source, target)
    if source.are_phones and target.are_phones:
        if source.alphabet != target.alphabet:
            # `y` and `D` are different sounds in different alphabets.
            mapping = {
                label: name
                for label, name in mapping.items()
                if source.ipa(label).casefold() == target.ipa(name).casefold()
            }
        mapping = _by_sound(source, target) | mapping
    silences = [name for name in target.labels if is_silence(name)]
    are_phones = target.are_phones or all(broad_class(name) != "other" for name in target.labels)
    if not are_phones:
        silences = [name for name in silences if name.lower() not in _AMBIGUOUS_SILENCES]
    for label in source.labels:
        certain = are_phones or label.lower() not in _AMBIGUOUS_SILENCES
        if silences and label and is_silence(label) and certain:
            mapping.setdefault(label, _nearest_silence(label, silences))
    return {label: mapping[label] for label in source.labels if label in mapping}


def _inventory(labels: Iterable[str]) -> PhoneInventory:
    """Labels that are all among the five vowel letters are read as IPA too."""
    labels = list(labels)
    spoken = {label for label in labels if not is_silence(label) and not is_noise(label)}
    return PhoneInventory(labels, known_phones=bool(spoken) and spoken <= set("aeiou"))


def _by_spelling(source: PhoneInventory, target: PhoneInventory) -> dict[str, str]:
    """Matches that hold for any kind of label."""

    def normal(text: str) -> str:
        return unicodedata.normalize("NFC", from_trigraphs(text.strip()))

    classes = target.labels
    exact = {normal(name): name for name in classes} | {name: name for name in classes}
    caseless: dict[str, list[str]] = {}
    for name in classes:
        caseless.setdefault(normal(name).casefold(), []).append(name)
    case_matters = _case_matters(source) or _case_matters(target)
    mapping = {}
    for label in source.labels:
        candidates = caseless.get(normal(label).casefold(), [])
        if label in exact:
            mapping[label] = exact[label]
        elif normal(label) in exact:
            mapping[label] = exact[normal(label)]
        elif len(candidates) == 1 and not (case_matters and len(label) <= 2):
            mapping[label] = candidates[0]
    return mapping


def _case_matters(inventory: PhoneInventory) -> bool:
    """Whether short symbols come in both cases, as `s` and `S` do in SAMPA."""
    short = [label for label in inventory.labels if len(label) <= 2 and not is_silence(label)]
    symbols = "".join(short)
    mixed = symbols != symbols.lower() and symbols != symbols.upper()
    return mixed and inventory.alphabet != "arpabet"


def _by_sound(source: PhoneInventory, target: PhoneInventory) -> dict[str, str]:
    """Matches between two sets of phones: by their IPA, and then by their ARPAbet symbols."""
    classes = target.labels
    class_symbols = _arpabet_symbols(target)
    mapping = {}
    if "arpabet" not in (source.alphabet, target.alphabet):
        class_of_ipa = {plain_ipa(target.ipa(name)): name for name in reversed(classes)}
        for label in source.labels:
            ipa = plain_ipa(source.ipa(label))
            if ipa in class_of_ipa:
                mapping[label] = class_of_ipa[ipa]
        # Length and aspiration tell phones apart in other languages, and the folding is English.
        english = {"th", "dh", "ae"} <= set(class_symbols.values())
        if not english or len(class_symbols) < _MIN_ENGLISH_FRACTION * len(classes):
            return mapping

    def preference(name: str) -> tuple[bool, bool, str]:
        """Of classes with one symbol (IY0, IY1, IY2), the plainest or the stressed is first."""
        return target.ipa(name) not in ARPABET_TO_IPA.values(), name[-1] in "02", name

    class_of_symbol: dict[str, str] = {}
    for name in sorted(class_symbols, key=preference):
        class_of_symbol.setdefault(class_symbols[name], name)
    silences = [name for name in classes if is_silence(name)]
    for label, symbol in _arpabet_symbols(source).items():
        folded = FOLDED_TO_39.get(symbol, symbol)
        choices = [symbol, _FOLDED_TO_48.get(symbol, symbol), folded]
        if folded != "sil":
            choices += _MERGED.get(folded, "").split()
        candidates = [class_of_symbol[choice] for choice in choices if choice in class_of_symbol]
        if candidates:
            mapping.setdefault(label, candidates[0])
        elif folded == "sil" and silences:
            mapping.setdefault(label, _nearest_silence(label, silences))
    return mapping


def _arpabet_symbols(inventory: PhoneInventory) -> dict[str, str]:
    """The ARPAbet symbol, in lower case and without stress, of each label that has one."""
    lowered = {label: without_word_position(label).lower() for label in inventory.labels}
    unstressed = {without_stress(symbol) for symbol in lowered.values()}
    symbols = {}
    for label, symbol in lowered.items():
        if inventory.alphabet != "arpabet" or not label.isascii():
            ipa = plain_ipa(inventory.ipa(label))
            short_ipa = ipa.translate(_LENGTH_AND_ASPIRATION)
            if ipa in IPA_TO_ARPABET or short_ipa in IPA_TO_ARPABET:
                symbols[label] = IPA_TO_ARPABET.get(ipa) or IPA_TO_ARPABET[short_ipa]
                continue
            # A set may mix IPA and ARPAbet. Beside `j`, though, `y` is IPA's vowel.
            is_ipa_letter = symbol == "q" or (symbol == "y" and "j" in inventory.labels)
            if is_ipa_letter or inventory.alphabet == "sampa":
                continue
        reduced = {"ah0": "ax", "er0": "axr"}.get(symbol)
        if reduced and reduced not in unstressed:
            symbols[label] = reduced
        elif without_stress(symbol) in ARPABET_TO_IPA or symbol in _CLOSURES_OF_48:
            symbols[label] = without_stress(symbol)
    return symbols


def _nearest_silence(label: str, silences: Sequence[str]) -> str:
    """A short pause goes to the class for pauses, where the model has several for silence."""
    order = ["sil", "h#", "pau"]
    if label.lower() in ("sp", "pau"):
        order = ["sp", "pau", "sil", "h#"]
    names = {name.lower(): name for name in silences}
    return next((names[name] for name in (label.lower(), *order) if name in names), silences[0])
