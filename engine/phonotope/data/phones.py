"""Phone labels: TIMIT's and ARPAbet's in IPA, and the broad class of either."""

import unicodedata
from collections.abc import Collection
from functools import lru_cache

BROAD_CLASSES = ("vowel", "approximant", "nasal", "fricative", "stop", "silence", "other")

_PAIRS = """
    iy i  ih ɪ  eh ɛ  ey eɪ  ae æ  aa ɑ  aw aʊ  ay aɪ  ah ʌ  ao ɔ  oy ɔɪ  ow oʊ  uh ʊ  uw u  ux ʉ
    er ɝ  ax ə  ix ɨ  axr ɚ  ax-h ə̥  l l  r ɹ  w w  y j  el l̩  m m  n n  ng ŋ  em m̩  en n̩
    eng ŋ̍  nx ɾ̃  s s  sh ʃ  z z  zh ʒ  f f  th θ  v v  dh ð  hh h  hv ɦ  jh dʒ  ch tʃ  b b  d d
    g ɡ  p p  t t  k k  dx ɾ  bcl b̚  dcl d̚  gcl ɡ̚  pcl p̚  tcl t̚  kcl k̚  q ʔ
    ah0 ə  er0 ɚ
"""
_IPA = dict(zip(_PAIRS.split()[::2], _PAIRS.split()[1::2], strict=True))
_SILENCES = {"", "#", "_", "h#", "sil", "silb", "sile", "sp", "pau", "epi"}
_SILENCES |= {"<p:>", "<sil>", "<eps>"}
_LETTERS = {
    "vowel": "aeiouyæøœɐɑɒɔɘəɚɛɜɝɞɤɨɪɯɵɶʉʊʌʏ",
    "approximant": "ljrwɥɫɭɰɹɺɻɽʀʋʍʎʟʙ",
    "nasal": "mnŋɱɲɳɴ",
    "fricative": "fhsvxzçðħɕɣɦɧɬɮɸʁʂʃʐʑʒʕʝβθχ",
    "stop": "bcdgkpqtɓɖɗɟɠɡɢɾʄʈʔʛʡʣʤʦʧǀǁǂǃʘ",
}
_CLASS_OF_LETTER = {letter: name for name, letters in _LETTERS.items() for letter in letters}
_MIN_PHONE_SHARE = 0.8


def in_ipa(labels: Collection[str]) -> list[str] | None:
    """ARPAbet or IPA labels in IPA. None for words, SAMPA, plain letters and other codes.

    The set decides: `y` is a glide in ARPAbet and a vowel in IPA.
    """
    spoken = {label for label in labels if not is_silence(label)}
    arpabet = {label for label in spoken if _from_arpabet(label) is not None}
    if not "".join(spoken).isascii():
        known = sum(broad_class(label) != "other" for label in spoken)
        if known >= _MIN_PHONE_SHARE * len(spoken):
            return list(labels)
    # SAMPA and LVQ_PAK's classes use ARPAbet's single letters for other sounds. Vowel studies do
    # so with its pairs (`ah` as in "hod"), and give themselves away by `oo`, `ei` and the like.
    foreign = any(len(each) > 1 and broad_class(each) == "vowel" for each in spoken - arpabet)
    telling = any(len(each) > 1 for each in arpabet) and not foreign
    if telling and len(arpabet) >= _MIN_PHONE_SHARE * len(spoken):
        return [_from_arpabet(label) or label for label in labels]
    return None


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


def _from_arpabet(label: str) -> str | None:
    return _IPA.get(label.lower()) or _IPA.get(label.lower().rstrip("012"))


def _base_letters(text: str) -> list[str]:
    """Without accents, length marks and modifiers such as ʲ."""
    decomposed = unicodedata.normalize("NFD", text)
    return [each for each in decomposed if unicodedata.category(each) not in ("Mn", "Lm", "Sk")]
