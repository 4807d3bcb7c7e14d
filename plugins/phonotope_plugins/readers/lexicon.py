"""Words that hint at what the name of a folder or a file stands for."""

import re

_LANGUAGE_NAMES = """
    af afrikaans ar arabic bg bulgarian bn bengali ca catalan cs czech cy welsh da danish de german
    el greek en english eo esperanto es spanish et estonian eu basque fa persian fi finnish
    fr french ga irish gl galician he hebrew hi hindi hr croatian hu hungarian id indonesian
    is icelandic it italian ja japanese ko korean lt lithuanian lv latvian ms malay nb nn
    no norwegian nl dutch pl polish pt portuguese ro romanian ru russian sk slovak sl slovenian
    sr serbian sv swedish sw swahili ta tamil te telugu th thai tr turkish uk ukrainian ur urdu
    vi vietnamese zh chinese mandarin cantonese
    ara ces cmn deu eng fin fra hin ita jpn kor nld pol por rus spa swe tur zho
"""
_EMOTION_NAMES = """
    anger angry bored boredom calm disgust disgusted excited fear fearful happiness happy joy
    neutral ps sad sadness surprise surprised
"""
_WORD_NAMES = """
    zero one two three four five six seven eight nine ten oh yes no up down left right on off stop
    go start back backward forward next open close hello help cancel play pause bed bird cat dog
    house tree wow red green blue yellow black white apple banana orange water light music
    heed hid hayed head had hod hawed hoed hood whod hud heard noise speech cough laugh
    a e i o u aa ae ah ao eh er ih iy uh uw ba da ga pa ta ka
"""
_GIVEN_NAMES = """
    adam ahmed alex ali alice amy ana andrew ann anna anne ben bob carl carla carlos carol charlie
    chen chris dan daniel dave david elena emily emma eric erin eva eve frank fred george grace
    hans helen ivan jack james jan jane joe john jose juan julia kate kim laura lee leo li lisa
    lucas lucy maria marie mark mary max michael mike nina olga omar paul pedro peter pierre raj
    sam sara sarah sophie steve sue susan thomas tim tom wei yuki
"""
EMOTIONS = tuple(_EMOTION_NAMES.split())
_LANGUAGES = frozenset(_LANGUAGE_NAMES.split())
_WORDS = frozenset((*EMOTIONS, *_WORD_NAMES.split()))
_PEOPLE = frozenset(_GIVEN_NAMES.split())
_SPEAKER_ID = re.compile(
    r"(speaker|spkr?|talker|subj|subject|participant|actor|voice|id|sp|[spfm])[-_ ]?\d+"
    r"|(speaker|spkr?|talker)[-_ ].+|cmu_us_.+",
    re.IGNORECASE,
)
_CLASS_ID = re.compile(r"(word|class|digit|vowel|phrase|command|emotion)[-_ ]?\w+", re.IGNORECASE)
_SECTION = re.compile(
    r"(digits|numbers|letters|phonetic|dictate|followme|silence|words|sentences|prompts|phrases"
    r"|vowels|misc|session|chapter|part|take|day|disc|cd)[-_ ]?\d*",
    re.IGNORECASE,
)


def is_language(name: str) -> bool:
    """A language's name or code, with or without a region: French, fr, fr_CA."""
    match = re.fullmatch(r"([a-z]+)([-_][a-z]{2}([-_].*)?)?", name.lower())
    return match is not None and match[1] in _LANGUAGES


def is_speaker_id(name: str) -> bool:
    """Such as s1, spk_07 or speaker-ann."""
    return _SPEAKER_ID.fullmatch(name) is not None


def is_given_name(name: str) -> bool:
    return name.lower() in _PEOPLE


def is_class_name(name: str) -> bool:
    """A word, vowel or emotion of the kind that small corpora record."""
    return name.lower() in _WORDS or _CLASS_ID.fullmatch(name) is not None


def is_section(name: str) -> bool:
    """A part of a corpus that is neither a speaker nor a class, such as `session2` or `digits`."""
    return _SECTION.fullmatch(name) is not None
