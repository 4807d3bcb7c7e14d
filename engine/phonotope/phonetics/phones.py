"""Phone labels in ARPAbet and IPA: their broad classes, and how one set maps to another.

The folding of 61 phones to 39 is that of Lee and Hon (1989), "Speaker-independent phone
recognition using hidden Markov models".
"""

import re
import unicodedata
from collections.abc import Collection, Iterable
from functools import lru_cache

from phonotope.phonetics.trigraphs import from_trigraphs

BROAD_CLASSES = ("vowel", "approximant", "nasal", "fricative", "stop", "silence", "other")

_PAIRS = """
    iy i  ih ɪ  eh ɛ  ey eɪ  ae æ  aa ɑ  aw aʊ  ay aɪ  ah ʌ  ao ɔ  oy ɔɪ  ow oʊ  uh ʊ  uw u  ux ʉ
    er ɝ  ax ə  ix ɨ  axr ɚ  ax-h ə̥  l l  r ɹ  w w  y j  el l̩  m m  n n  ng ŋ  em m̩  en n̩
    eng ŋ̍  nx ɾ̃  s s  sh ʃ  z z  zh ʒ  f f  th θ  v v  dh ð  hh h  hv ɦ  jh dʒ  ch tʃ  b b  d d
    g ɡ  p p  t t  k k  dx ɾ  bcl b̚  dcl d̚  gcl ɡ̚  pcl p̚  tcl t̚  kcl k̚  q ʔ
    ah0 ə  er0 ɚ
"""
_OTHER_SPELLINGS = """
    ej ey  e ey  ei ey  aj ay  ai ay  ɑɪ ay  au aw  ɑʊ aw  ɔj oy  oi oy  ɔi oy  oɪ oy  o ow  ou ow
    əʊ ow  əw ow  a aa  ɒ aa  ɐ ah  ɜ er  ɜ˞ er  ɜɹ er  ɹ̩ er  ə˞ axr  əɹ axr  ᵻ ix  ɪ̈ ix  ɫ l  ɫ̩ el
    ŋ̩ eng  ʍ w  ʉ̞ ux  cl cl  vcl vcl
"""
"""Each is followed by its ARPAbet symbol. `cl` and `vcl` are the closures of the 48-phone set."""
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
_LIGATURES = str.maketrans({"ʧ": "tʃ", "ʤ": "dʒ", "ʦ": "ts", "ʣ": "dz", "g": "ɡ", ":": "ː"})
_STRESS_AND_TIES = str.maketrans("", "", "ˈˌ\u0361\u035c")
_LENGTH_AND_ASPIRATION = str.maketrans("", "", "ːˑʰ\u032f")
_WORD_POSITION = re.compile(r"_[BEIS]$")
"""Kaldi marks a phone as beginning, ending, inside or being a word."""


def _pairs(text: str) -> dict[str, str]:
    return dict(zip(text.split()[::2], text.split()[1::2], strict=True))


_IPA = _pairs(_PAIRS)
_ARPABET = {ipa: symbol for symbol, ipa in _IPA.items() if not symbol.endswith("0")}
_ARPABET |= _pairs(_OTHER_SPELLINGS) | {"r": "r"}
_SILENCES = {"", "#", "_", "h#", "sil", "silb", "sile", "sp", "pau", "epi"}
_SILENCES |= {"<p:>", "<sil>", "<eps>", "ssil", "!sil", "[sil]", "silence", "pause"}
_AMBIGUOUS_SILENCES = {"", "#", "_", "sp", "epi", "pause"}
"""Among words, languages or other classes, these may mean something else."""
_NOISES = {"spn", "nsn", "brth", "noise", "<unk>", "<noise>", "<nib>", "<usb>"}
_LETTERS = {
    "vowel": "aeiouyæøœɐɑɒɔɘəɚɛɜɝɞɤɨɪɯɵɶʉʊʌʏ",
    "approximant": "ljrwɥɫɭɰɹɺɻɽʀʋʍʎʟʙ",
    "nasal": "mnŋɱɲɳɴ",
    "fricative": "fhsvxzçðħɕɣɦɧɬɮɸʁʂʃʐʑʒʕʝβθχ",
    "stop": "bcdgkpqtɓɖɗɟɠɡɢɾʄʈʔʛʡʣʤʦʧǀǁǂǃʘ",
}
_CLASS_OF_LETTER = {letter: name for name, letters in _LETTERS.items() for letter in letters}
_MIN_PHONE_FRACTION = 0.8


def in_ipa(labels: Collection[str]) -> list[str] | None:
    """ARPAbet or IPA labels in IPA. None for words, SAMPA, plain letters and other codes.

    The set decides: `y` is a glide in ARPAbet and a vowel in IPA.
    """
    spoken = {label for label in labels if not is_silence(label)}
    arpabet = {label for label in spoken if _from_arpabet(label) is not None}
    if not "".join(spoken).isascii():
        known = sum(broad_class(label) != "other" for label in spoken)
        if known >= _MIN_PHONE_FRACTION * len(spoken):
            return list(labels)
    # SAMPA and LVQ_PAK's classes use ARPAbet's single letters for other sounds. Vowel studies
    # reuse its two-letter symbols (`ah` as in "hod"), but also have `oo`, `ei` and the like.
    foreign = any(len(each) > 1 and broad_class(each) == "vowel" for each in spoken - arpabet)
    distinctive = any(len(each) > 1 for each in arpabet) and not foreign
    if distinctive and len(arpabet) >= _MIN_PHONE_FRACTION * len(spoken):
        return [_from_arpabet(label) or label for label in labels]
    return None


def in_notation_of(symbol: str, labels: Collection[str]) -> str:
    """An IPA symbol by its ARPAbet name if `labels` are ARPAbet, in their letter case.

    Anything else stays as it is, and so does a symbol that ARPAbet lacks.
    """
    name = _ARPABET.get(_plain_ipa(symbol))
    # Of plain letters, `r` is ARPAbet already, and `e` or `ai` may be a class of the user's own.
    is_ipa = not symbol.isascii() or (name is not None and _IPA.get(name) == symbol)
    if name is None or not is_ipa or _notation(list(labels)) != "arpabet":
        return symbol
    return name.upper() if "".join(filter(_from_arpabet, labels)).isupper() else name


def are_phones(labels: Collection[str]) -> bool:
    return in_ipa(labels) is not None


def is_silence(label: str) -> bool:
    return label.lower() in _SILENCES


@lru_cache(maxsize=4096)
def broad_class(label: str) -> str:
    """Of a phone in IPA: one of BROAD_CLASSES. Affricates, flaps and closures count as stops."""
    if is_silence(label):
        return "silence"
    if label == _IPA["nx"]:
        return "nasal"
    classes = [_CLASS_OF_LETTER.get(letter, "other") for letter in _base_letters(label)]
    diphthong = set(classes) == {"vowel"} and len(classes) <= 3
    affricate = classes in (["stop", "fricative"], ["stop", "stop"])
    return classes[0] if len(classes) == 1 or diphthong or affricate else "other"


def map_labels(labels: Iterable[str], classes: Iterable[str]) -> dict[str, str]:
    """The class of a model that each label of a corpus stands for. Unknown labels are absent.

    Any labels match across Unicode normal forms, and across letter case unless case tells sounds
    apart, as in SAMPA. Where both sets are phones, they also match across stress digits, names of
    silence, ARPAbet and IPA, and a phone that the model lacks is folded into one that it has.
    """
    labels, classes = list(dict.fromkeys(labels)), list(dict.fromkeys(classes))
    mapping = _by_spelling(labels, classes)
    notations = _notation(labels), _notation(classes)
    if all(notations):
        by_sound = _by_sound(labels, classes, notations[0], notations[1])
        if notations[0] != notations[1]:
            # `y` and `q` are different sounds in the two notations.
            mapping = {label: mapping[label] for label in mapping if label not in ("y", "q")}
        mapping = by_sound | mapping
    silences = [name for name in classes if is_silence(name)]
    phones = bool(notations[1]) or all(broad_class(name) != "other" for name in classes)
    if not phones:
        silences = [name for name in silences if name.lower() not in _AMBIGUOUS_SILENCES]
    for label in labels:
        certain = phones or label.lower() not in _AMBIGUOUS_SILENCES
        if silences and label and is_silence(label) and certain:
            mapping.setdefault(label, _nearest_silence(label, silences))
    return {label: mapping[label] for label in labels if label in mapping}


def _by_spelling(labels: list[str], classes: list[str]) -> dict[str, str]:
    """Matches that hold for any kind of label."""

    def normal(text: str) -> str:
        return unicodedata.normalize("NFC", from_trigraphs(text.strip()))

    exact = {normal(name): name for name in classes} | {name: name for name in classes}
    caseless: dict[str, list[str]] = {}
    for name in classes:
        caseless.setdefault(normal(name).casefold(), []).append(name)
    case_matters = _case_matters(labels) or _case_matters(classes)
    mapping = {}
    for label in labels:
        candidates = caseless.get(normal(label).casefold(), [])
        if label in exact or normal(label) in exact:
            mapping[label] = exact[label if label in exact else normal(label)]
        elif len(candidates) == 1 and not (case_matters and len(label) <= 2):
            mapping[label] = candidates[0]
    return mapping


def _case_matters(labels: list[str]) -> bool:
    """Whether short symbols come in both cases, as `s` and `S` do in SAMPA."""
    symbols = "".join(label for label in labels if len(label) <= 2 and not is_silence(label))
    mixed = symbols != symbols.lower() and symbols != symbols.upper()
    return mixed and _notation(labels) != "arpabet"


def _notation(labels: list[str]) -> str:
    """Either "arpabet" or "ipa" for a set of phones, and "" for any other labels."""
    spoken = [label for label in labels if not is_silence(label) and label.lower() not in _NOISES]
    if "".join(spoken).isascii():
        if spoken and set(spoken) <= set("aeiou"):
            return "ipa"
        return "arpabet" if are_phones(spoken) else ""
    known = sum(broad_class(each) != "other" or bool(_from_arpabet(each)) for each in spoken)
    return "ipa" if known >= _MIN_PHONE_FRACTION * len(spoken) else ""


def _by_sound(
    labels: list[str], classes: list[str], label_notation: str, class_notation: str
) -> dict[str, str]:
    """Matches between two sets of phones, through their ARPAbet symbols."""
    label_symbols = _symbols(labels, label_notation)
    class_symbols = _symbols(classes, class_notation)
    mapping = {}
    if label_notation == class_notation == "ipa":
        spellings = {_plain_ipa(name): name for name in reversed(classes)}
        mapping = {x: spellings[_plain_ipa(x)] for x in labels if _plain_ipa(x) in spellings}
        # Length and aspiration tell phones apart in other languages, and the folding is English.
        english = {"th", "dh", "ae"} <= set(class_symbols.values())
        if not english or len(class_symbols) < _MIN_PHONE_FRACTION * len(classes):
            return mapping
    # Of several classes with one symbol (IY0, IY1, IY2), the plainest or the stressed one is taken.
    class_of: dict[str, str] = {}
    for name in sorted(class_symbols, key=lambda x: (x not in _IPA.values(), x[-1] in "02", x)):
        class_of.setdefault(class_symbols[name], name)
    silences = [name for name in classes if is_silence(name)]
    for label, symbol in label_symbols.items():
        folded = FOLDED_TO_39.get(symbol, symbol)
        choices = [symbol, _FOLDED_TO_48.get(symbol, symbol), folded]
        choices += _MERGED.get(folded, "").split() if folded != "sil" else []
        if found := next((class_of[choice] for choice in choices if choice in class_of), None):
            mapping.setdefault(label, found)
        elif folded == "sil" and silences:
            mapping.setdefault(label, _nearest_silence(label, silences))
    return mapping


def _symbols(labels: list[str], notation: str) -> dict[str, str]:
    """The ARPAbet symbol, in lower case and without stress, of each label that has one."""
    bare = {label: _WORD_POSITION.sub("", label.strip()).lower() for label in labels}
    unstressed = {_without_stress(symbol) for symbol in bare.values()}
    symbols = {}
    for label, symbol in bare.items():
        if notation == "ipa":
            plain = _plain_ipa(label)
            found = _ARPABET.get(plain) or _ARPABET.get(plain.translate(_LENGTH_AND_ASPIRATION))
            if found:
                symbols[label] = found
                continue
            # A set may mix the notations. Beside `j`, though, `y` is IPA's vowel.
            if symbol == "q" or (symbol == "y" and "j" in labels):
                continue
        reduced = {"ah0": "ax", "er0": "axr"}.get(symbol)
        if reduced and reduced not in unstressed:
            symbols[label] = reduced
        elif _without_stress(symbol) in _IPA or symbol in ("cl", "vcl"):
            symbols[label] = _without_stress(symbol)
    return symbols


def _plain_ipa(label: str) -> str:
    """Without stress marks and tie bars, and with one spelling of each letter."""
    text = label.strip().translate(_LIGATURES).translate(_STRESS_AND_TIES)
    return unicodedata.normalize("NFC", text)


def _nearest_silence(label: str, silences: list[str]) -> str:
    """A short pause goes to the class for pauses, where the model has several for silence."""
    order = ["sp", "pau", "sil", "h#"] if label.lower() in ("sp", "pau") else ["sil", "h#", "pau"]
    names = {name.lower(): name for name in silences}
    return next((names[each] for each in (label.lower(), *order) if each in names), silences[0])


def _from_arpabet(label: str) -> str | None:
    symbol = _WORD_POSITION.sub("", label).lower()
    return _IPA.get(symbol) or _IPA.get(_without_stress(symbol))


def _without_stress(symbol: str) -> str:
    """Only vowels and syllabic consonants carry a stress digit: `s1` is not a phone."""
    return symbol.rstrip("012") if symbol.startswith(tuple("aeiou")) else symbol


def _base_letters(text: str) -> list[str]:
    """Without accents, length marks and modifiers such as ʲ."""
    decomposed = unicodedata.normalize("NFD", text)
    return [each for each in decomposed if unicodedata.category(each) not in ("Mn", "Lm", "Sk")]
