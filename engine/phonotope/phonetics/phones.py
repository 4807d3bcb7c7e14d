"""The phonetic alphabets that corpora use, and how a symbol of each is written in IPA.

Each function here looks at one label. `inventory` decides which alphabet a whole tier is in.
"""

import re
import unicodedata
from functools import lru_cache

BROAD_CLASSES = ("vowel", "approximant", "nasal", "fricative", "stop", "silence", "other")


def _table(pairs: str) -> dict[str, str]:
    """A dictionary from words that are keys and values in turn."""
    words = pairs.split()
    return dict(zip(words[::2], words[1::2], strict=True))


ARPABET_TO_IPA = _table("""
    iy i  ih ɪ  eh ɛ  ey eɪ  ae æ  aa ɑ  aw aʊ  ay aɪ  ah ʌ  ao ɔ  oy ɔɪ  ow oʊ  uh ʊ  uw u  ux ʉ
    er ɝ  ax ə  ix ɨ  axr ɚ  ax-h ə̥  l l  r ɹ  w w  y j  el l̩  m m  n n  ng ŋ  em m̩  en n̩
    eng ŋ̍  nx ɾ̃  s s  sh ʃ  z z  zh ʒ  f f  th θ  v v  dh ð  hh h  hv ɦ  jh dʒ  ch tʃ  b b  d d
    g ɡ  p p  t t  k k  dx ɾ  bcl b̚  dcl d̚  gcl ɡ̚  pcl p̚  tcl t̚  kcl k̚  q ʔ
""")
"""TIMIT's symbols, which include those of CMUdict."""
_ARPABET_EXTENSIONS = _table("""
    ah0 ə  er0 ɚ  tq ʔ  iyn ĩ  ihn ɪ̃  ehn ɛ̃  eyn ẽɪ  aen æ̃  aan ɑ̃  awn ãʊ  ayn ãɪ  ahn ʌ̃  aon ɔ̃
    oyn ɔ̃ɪ  own õʊ  uhn ʊ̃  uwn ũ  ern ɝ̃
""")
"""CMUdict's reduced vowels, and Buckeye's glottalised stop and nasalised vowels."""
IPA_TO_ARPABET = {ipa: symbol for symbol, ipa in ARPABET_TO_IPA.items()} | _table("""
    ej ey  e ey  ei ey  aj ay  ai ay  ɑɪ ay  au aw  ɑʊ aw  ɔj oy  oi oy  ɔi oy  oɪ oy  o ow  ou ow
    əʊ ow  əw ow  a aa  ɒ aa  ɐ ah  ɜ er  ɜ˞ er  ɜɹ er  ɹ̩ er  ə˞ axr  əɹ axr  ᵻ ix  ɪ̈ ix  ɫ l  ɫ̩ el
    ŋ̩ eng  ʍ w  ʉ̞ ux  r r
""")
"""With the other usual spellings of English phones, among them the Montreal Forced Aligner's."""

_SAMPA_LETTERS = _table(r"""
    A ɑ  B β  C ç  D ð  E ɛ  F ɱ  G ɣ  H ɥ  I ɪ  J ɲ  K ɬ  L ʎ  M ɯ  N ŋ  O ɔ  P ʋ  Q ɒ  R ʁ  S ʃ
    T θ  U ʊ  V ʌ  W ʍ  X χ  Y ʏ  Z ʒ  g ɡ  @ ə  { æ  } ʉ  & ɶ  ? ʔ
    1 ɨ  2 ø  3 ɜ  4 ɾ  5 ɫ  6 ɐ  7 ɤ  8 ɵ  9 œ
    d` ɖ  l` ɭ  n` ɳ  r` ɽ  s` ʂ  t` ʈ  z` ʐ  @` ɚ  3` ɝ  r\` ɻ
    h\ ɦ  j\ ʝ  l\ ɺ  p\ ɸ  r\ ɹ  s\ ɕ  v\ ʋ  x\ ɧ  z\ ʑ  B\ ʙ  G\ ɢ  H\ ʜ  I\ ᵻ  J\ ɟ  K\ ɮ  L\ ʟ
    M\ ɰ  N\ ɴ  O\ ʘ  R\ ʀ  U\ ᵿ  X\ ħ  @\ ɘ  3\ ɞ  ?\ ʕ  <\ ʢ  >\ ʡ  !\ ǃ  |\ ǀ  |\|\ ǁ  =\ ǂ
    b_< ɓ  d_< ɗ  g_< ɠ  G\_< ʛ  J\_< ʄ
""") | {letter: letter for letter in "abcdefhijklmnopqrstuvwxyz"}
_SAMPA_MARKS = _table(r"""
    : ː  :\ ˑ  " ˈ  % ˌ  ' ʲ  ` ˞  _h ʰ  _j ʲ  _w ʷ  _G ˠ  _?\ ˤ  _> ʼ  _n ⁿ  _l ˡ
""") | {
    "~": "\u0303",
    "_~": "\u0303",
    "=": "\u0329",
    "_=": "\u0329",
    "_0": "\u0325",
    "_^": "\u032f",
    "_d": "\u032a",
    "_k": "\u0330",
    "_t": "\u0324",
    "_v": "\u032c",
    "_}": "\u031a",
    "_": "",  # Like the hyphen, it ties the two halves of an affricate.
    "-": "",
}
SAMPA_TO_IPA = _SAMPA_LETTERS | _SAMPA_MARKS
"""X-SAMPA, of which the SAMPA alphabets of single languages are parts."""
_SAMPA_SYMBOL = re.compile("|".join(map(re.escape, sorted(SAMPA_TO_IPA, key=len, reverse=True))))
_SAMPA_TONE = re.compile(r"_[1-5]+$")
_NUMBERED = re.compile(r".*[A-Za-z][0-57-9]")
"""In `a1` or `S2` the digit is a number. Only German's 6 follows a letter as a vowel."""

_IPA_LETTERS = {
    "vowel": "aeiouyæøœɐɑɒɔɘəɚɛɜɝɞɤɨɪɯɵɶʉʊʌʏᵻᵿɿʅǝɩɷε",
    "approximant": "ljrwɥɫɭɰɹɺɻɽʀʋʍʎʟʙⱱ",
    "nasal": "mnŋɱɲɳɴȵ",
    "fricative": "fhsvxzçðħɕɣɦɧɬɮɸʁʂʃʐʑʒʕʝβθχʜʢ",
    "stop": "bcdgkpqtɓɖɗɟɠɡɢɾʄʈʔʛʡʣʤʥʦʧʨȡȶǀǁǂǃʘ",
}
_CLASS_OF_LETTER = {letter: name for name, letters in _IPA_LETTERS.items() for letter in letters}
_GLIDES = "jwɥ"
_MAX_LETTERS = 3
_LIGATURES = str.maketrans({"ʧ": "tʃ", "ʤ": "dʒ", "ʦ": "ts", "ʣ": "dz", "g": "ɡ", ":": "ː"})
_STRESS_AND_TIES = str.maketrans("", "", "ˈˌ\u0361\u035c")
_TONE_DIGITS = "0123456789⁰¹²³⁴⁵"
_WORD_POSITION = re.compile(r"(?<=.)_[BEIS]$")
"""Kaldi marks a phone as beginning, ending, inside or being a word."""

_SILENCES = {"", "#", "_", "h#", "sil", "silb", "sile", "sp", "pau", "epi"}
_SILENCES |= {"<p:>", "<p>", "<sil>", "<eps>", "ssil", "!sil", "[sil]", "silence", "pause"}
_NOISES = {"spn", "nsn", "brth", "noise", "vocnoise", "laugh", "iver", "unknown"}
_BRACKETED = re.compile(r"<\w+>|\{\w{2,}\}|\[\w{4,}\]")


def is_silence(label: str) -> bool:
    return label.lower() in _SILENCES


def is_noise(label: str) -> bool:
    """Whether an aligner or a transcriber wrote this for a sound that is not a phone."""
    return label.lower() in _NOISES or _BRACKETED.fullmatch(label) is not None


def without_word_position(label: str) -> str:
    return _WORD_POSITION.sub("", label.strip())


def without_stress(symbol: str) -> str:
    """An ARPAbet symbol in lower case without its stress digit. `s1` is no phone, and stays."""
    if symbol.startswith(tuple("aeiou")):
        return symbol.rstrip("012")
    return symbol


def arpabet_to_ipa(label: str) -> str | None:
    """None if the label is not an ARPAbet symbol, in either case and with any stress digit."""
    symbol = without_word_position(label).lower()
    return (
        _ARPABET_EXTENSIONS.get(symbol)
        or ARPABET_TO_IPA.get(without_stress(symbol))
        or _ARPABET_EXTENSIONS.get(without_stress(symbol))
    )


def sampa_to_ipa(label: str) -> str | None:
    """None if the label is not one phone in SAMPA or X-SAMPA."""
    text = _SAMPA_TONE.sub("", without_word_position(label))
    if text.startswith("'"):
        text = '"' + text[1:]  # Some corpora mark stress with an apostrophe.
    symbols = _SAMPA_SYMBOL.findall(text)
    if "".join(symbols) != text or _NUMBERED.match(text):
        return None
    ipa = unicodedata.normalize("NFC", "".join(SAMPA_TO_IPA[symbol] for symbol in symbols))
    if broad_class(ipa) in ("other", "silence"):
        return None
    return ipa


def plain_ipa(phone: str) -> str:
    """Without stress marks and tie bars, and with one spelling of each letter."""
    text = phone.strip().translate(_LIGATURES).translate(_STRESS_AND_TIES)
    return unicodedata.normalize("NFC", text)


@lru_cache(maxsize=4096)
def broad_class(phone: str) -> str:
    """Which of `BROAD_CLASSES` a phone in IPA belongs to.

    Diphthongs are vowels, also when written with a glide, as in `aj`. Affricates, flaps, closures
    and prenasalised stops count as stops.
    """
    if is_silence(phone):
        return "silence"
    if phone == ARPABET_TO_IPA["nx"]:
        return "nasal"
    toneless = phone.rstrip(_TONE_DIGITS)
    letters = base_letters(toneless)
    classes = [_CLASS_OF_LETTER.get(letter, "other") for letter in letters]
    if not 1 <= len(letters) <= _MAX_LETTERS:
        return "other"
    if "vowel" in classes:
        nucleus = letters.strip(_GLIDES).removesuffix("ɹ")
        is_vowel = all(_CLASS_OF_LETTER.get(letter) == "vowel" for letter in nucleus)
        return "vowel" if is_vowel else "other"
    if toneless != phone:
        return "other"
    if len(set(letters)) == 1 or classes == ["nasal", "nasal"]:
        return classes[0]
    if classes[0] == "nasal":
        classes = classes[1:]
    if classes in (["stop"], ["stop", "fricative"], ["stop", "stop"]):
        return "stop"
    return "other"


def base_letters(phone: str) -> str:
    """Without accents, length marks, tone letters and modifiers such as ʲ."""
    decomposed = unicodedata.normalize("NFD", phone.replace(":", "ː")).replace("c\u0327", "ç")
    marks = ("Mn", "Lm", "Sk")
    return "".join(letter for letter in decomposed if unicodedata.category(letter) not in marks)
