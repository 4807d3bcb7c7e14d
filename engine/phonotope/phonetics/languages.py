"""The English names of languages, for folders and classes that are named by their codes."""

import re
from collections.abc import Sequence

# ISO 639-1, then the commonest codes of ISO 639-3.
_PAIRS = """
    az Azerbaijani  hy Armenian  mk Macedonian
    af Afrikaans  ar Arabic  bg Bulgarian  bn Bengali  ca Catalan  cs Czech  cy Welsh  da Danish
    de German  el Greek  en English  eo Esperanto  es Spanish  et Estonian  eu Basque  fa Persian
    fi Finnish  fr French  ga Irish  gl Galician  he Hebrew  hi Hindi  hr Croatian  hu Hungarian
    id Indonesian  is Icelandic  it Italian  ja Japanese  ko Korean  lt Lithuanian  lv Latvian
    ms Malay  nb Bokmål  nl Dutch  nn Nynorsk  no Norwegian  pl Polish  pt Portuguese  ro Romanian
    ru Russian  sk Slovak  sl Slovenian  sr Serbian  sv Swedish  sw Swahili  ta Tamil  te Telugu
    th Thai  tr Turkish  uk Ukrainian  ur Urdu  vi Vietnamese  zh Chinese
    ara Arabic  ces Czech  cmn Mandarin  deu German  eng English  fin Finnish  fra French  hin Hindi
    ita Italian  jpn Japanese  kor Korean  nld Dutch  pol Polish  por Portuguese  rus Russian
    spa Spanish  swe Swedish  tur Turkish  yue Cantonese  zho Chinese
"""
LANGUAGE_NAMES = dict(zip(_PAIRS.split()[::2], _PAIRS.split()[1::2], strict=True))


def language_name(code: str) -> str:
    """Gives "Italian" for "it", and "French (CA)" for "fr_CA". Other text stays as it is."""
    match = re.fullmatch(r"([a-z]+)(?:[-_]([a-z]{2}))?", code.lower())
    if match is None or match[1] not in LANGUAGE_NAMES:
        return code
    name = LANGUAGE_NAMES[match[1]]
    if match[2]:
        return f"{name} ({match[2].upper()})"
    return name


def is_language(name: str) -> bool:
    """Whether it is a language's English name or code, as French, fr and fr_CA_June are."""
    match = re.fullmatch(r"([^\W\d_]+)([-_][a-z]{2}([-_].*)?)?", name.lower())
    if match is None:
        return False
    return match[1] in LANGUAGE_NAMES or match[1].title() in LANGUAGE_NAMES.values()


def language_names(classes: Sequence[str]) -> list[str]:
    """The classes by their names if most are language codes; among words, "it" is a word."""
    names = [language_name(code) for code in classes]
    codes = sum(name != code for name, code in zip(names, classes, strict=True))
    if 2 * codes > len(classes) and len(set(names)) == len(names):
        return names
    return list(classes)
