"""Phone labels: TIMIT's and ARPAbet's in IPA, and the broad class of either."""

import unicodedata
from collections.abc import Iterable
from functools import lru_cache

BROAD_CLASSES = ("vowel", "approximant", "nasal", "fricative", "stop", "silence", "other")

_PAIRS = """
    iy i  ih ɪ  eh ɛ  ey eɪ  ae æ  aa ɑ  aw aʊ  ay aɪ  ah ʌ  ao ɔ  oy ɔɪ  ow oʊ  uh ʊ  uw u  ux ʉ
    er ɝ  ax ə  ix ɨ  axr ɚ  ax-h ə̥  l l  r ɹ  w w  y j  el l̩  m m  n n  ng ŋ  em m̩  en n̩
    eng ŋ̍  nx ɾ̃  s s  sh ʃ  z z  zh ʒ  f f  th θ  v v  dh ð  hh h  hv ɦ  jh dʒ  ch tʃ  b b  d d
    g ɡ  p p  t t  k k  dx ɾ  bcl b̚  dcl d̚  gcl ɡ̚  pcl p̚  tcl t̚  kcl k̚
"""
_IPA = dict(zip(_PAIRS.split()[::2], _PAIRS.split()[1::2], strict=True))
_SILENCES = {
    "",
    "sil",
    "silb",
    "sile",
    "sp",
    "pau",
    "epi",
    "h#",
    "#",
    "_",
    "<p:>",
    "<sil>",
    "<eps>",
}
_LETTERS = {
    "vowel": "aeiouyæøœɐɑɒɔɘəɚɛɜɝɞɤɨɪɯɵɶʉʊʌʏ",
    "approximant": "ljrwɥɫɭɰɹɺɻɽʀʋʍʎʟʙ",
    "nasal": "mnŋɱɲɳɴ",
    "fricative": "fhsvxzçðħɕɣɦɧɬɮɸʁʂʃʐʑʒʕʝβθχ",
    "stop": "bcdgkpqtɓɖɗɟɠɡɢɾʄʈʔʛʡʣʤʦʧǀǁǂǃʘ",
}
_CLASS_OF_LETTER = {letter: name for name, letters in _LETTERS.items() for letter in letters}
_LEAST_PHONE_SHARE = 0.8


def ipa(label: str) -> str:
    """An ARPAbet or TIMIT label in IPA; any other as it is. For labels that `are_phones`."""
    if label.lower() in ("ah0", "er0"):
        return "ə" if label.lower() == "ah0" else "ɚ"
    return _IPA.get(_unstressed(label), label)


def is_silence(label: str) -> bool:
    return label.lower() in _SILENCES


@lru_cache(maxsize=4096)
def broad_class(label: str) -> str:
    """One of BROAD_CLASSES. Affricates, flaps and closures count as stops."""
    if is_silence(label):
        return "silence"
    if _unstressed(label) == "nx":
        return "nasal"
    classes = [_CLASS_OF_LETTER.get(letter, "other") for letter in _base_letters(ipa(label))]
    diphthong = set(classes) == {"vowel"} and len(classes) <= 3
    affricate = classes in (["stop", "fricative"], ["stop", "stop"])
    return classes[0] if len(classes) == 1 or diphthong or affricate else "other"


def are_phones(labels: Iterable[str]) -> bool:
    """Whether a set of labels is ARPAbet or IPA, and so neither words, SAMPA nor plain letters."""
    spoken = {label for label in labels if not is_silence(label)}
    # SAMPA, and LVQ_PAK's classes, use the same single letters for other sounds.
    telling = any(not each.isascii() or (len(each) > 1 and ipa(each) != each) for each in spoken)
    known = sum(broad_class(label) != "other" for label in spoken)
    return telling and known >= _LEAST_PHONE_SHARE * len(spoken)


def _unstressed(label: str) -> str:
    return label.lower().rstrip("012")


def _base_letters(text: str) -> list[str]:
    """Without accents, length marks and modifiers such as ʲ."""
    decomposed = unicodedata.normalize("NFD", text)
    return [each for each in decomposed if unicodedata.category(each) not in ("Mn", "Lm", "Sk")]
