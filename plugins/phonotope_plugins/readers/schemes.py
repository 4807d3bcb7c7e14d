"""The naming schemes of well-known corpora, which give speakers as facts and not as guesses."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from phonotope_plugins.readers import timit
from phonotope_plugins.readers.walk import CorpusFile

_SEXES = {"m": "male", "f": "female"}


def _codes(text: str) -> dict[str, str]:
    return dict(pair.split("=") for pair in text.split())


@dataclass(frozen=True)
class NamingScheme:
    corpus: str
    pattern: str
    """Matches the end of a recording's absolute path, without its suffix and in any letter case.

    The group `speaker` is required. `class` is the recording's class, and any other named group
    is a further label of the recording.
    """
    classes: Mapping[str, str] = field(default_factory=dict)
    """What the codes in the group `class` stand for, in lower case."""


_EMOTION = (
    "anger|angry|bored|boredom|calm|disgust|disgusted|excited|fear|fearful|happiness|happy|joy"
    "|neutral|ps|sad|sadness|surprise|surprised"
)
"""The classes in the file names of TESS and of corpora that follow it."""
SCHEMES = (
    NamingScheme(
        "the examples",
        r"phonotope_resources/examples/(english|languages/\w+)/(?P<speaker>\w+)/[^/]+",
    ),
    NamingScheme("AISHELL", r"BAC\d{3}(?P<speaker>S\d{4})W\d{4}"),
    NamingScheme("ARCTIC", r"(?P<speaker>cmu_us_\w+)/([^/]+/)?arctic_[ab]\d{4}"),
    NamingScheme("ARCTIC", r"(?P<speaker>[^/]+)/wav/arctic_[ab]\d{4}"),
    NamingScheme("AudioMNIST", r"(?P<speaker>\d\d)/(?P<class>\d)_(?P=speaker)_\d{1,2}"),
    NamingScheme("Buckeye", r"(?P<speaker>s[0-4]\d)/(\w+/)?(?P=speaker)0\d[ab]"),
    NamingScheme(
        "CREMA-D",
        r"(?P<speaker>\d{4})_(?P<sentence>[A-Z]{3})_(?P<class>ANG|DIS|FEA|HAP|NEU|SAD)_[A-Z]{1,2}",
    ),
    NamingScheme(
        "EmoDB",
        r"(?P<speaker>\d\d)(?P<sentence>[ab]\d\d)(?P<class>[WLEAFTN])[a-f]",
        _codes("w=anger l=boredom e=disgust a=fear f=happiness t=sadness n=neutral"),
    ),
    NamingScheme("FSDD", rf"(?P<class>\d)_(?!(?:{_EMOTION})_)(?P<speaker>[a-z]{{2,}})_\d{{1,3}}"),
    NamingScheme("LibriSpeech", r"(?P<speaker>\d+)/(\d+)/(?P=speaker)-\2-\d+"),
    NamingScheme("LibriSpeech", r"(?P<speaker>\d{2,4})-\d{3,6}-0\d{3}"),
    NamingScheme("LibriTTS", r"(?P<speaker>\d+)_\d+_0\d{5}_0\d{5}"),
    NamingScheme("Multilingual LibriSpeech", r"(?P<speaker>\d+)/(\d+)/(?P=speaker)_\2_\d{6}"),
    NamingScheme(
        "RAVDESS",
        r"0[123]-0[12]-(?P<class>0[1-8])-0[12]-(?P<sentence>0[12])-0[12]-(?P<speaker>\d\d)",
        _codes("01=neutral 02=calm 03=happy 04=sad 05=angry 06=fearful 07=disgust 08=surprised"),
    ),
    NamingScheme(
        "SAVEE",
        r"(?P<speaker>DC|JE|JK|KL)[_/](?P<class>[adfhn]|s[au])\d\d",
        _codes("a=anger d=disgust f=fear h=happiness n=neutral sa=sadness su=surprise"),
    ),
    NamingScheme("Speech Commands", r"(?P<class>[^/]+)/(?P<speaker>[^/_]+)_nohash_\d+"),
    NamingScheme("TESS", rf"(?P<speaker>[OY]AF?)_(?P<word>[a-z]+)_(?P<class>{_EMOTION})"),
    NamingScheme(
        "TESS",
        rf"(?P<speaker>[^/_]+)_\w+/(?P=speaker)_(?P<word>[a-z]+)_(?P<class>{_EMOTION})",
    ),
    NamingScheme(
        "the UCLA Phonetics Lab Archive", r"(?P<speaker>[a-z]{3})/(?P=speaker)-\d{3}-\d{3}"
    ),
    NamingScheme("VCTK", r"(?P<speaker>p[23]\d\d)_\d{3}(_mic[12])?"),
    NamingScheme("VCTK", r"(?P<speaker>p\d{3}|s5)/(?P=speaker)_\d{3}(_mic[12])?"),
    NamingScheme("VoxCeleb", r"(?P<speaker>id\d{5})/[^/]+/\d{5}"),
)
_PATTERNS = [re.compile(rf"/(?:{scheme.pattern})$", re.IGNORECASE) for scheme in SCHEMES]
_FOLDERS_MATCHED = 5


@dataclass(frozen=True)
class SchemeMatch:
    """What a recording's path says under a known scheme."""

    corpus: str
    speaker: str
    label: str = ""
    tags: Mapping[str, str] = field(default_factory=dict)
    attributes: Mapping[str, str] = field(default_factory=dict)
    """Those of the speaker."""


def match_scheme(entry: CorpusFile) -> SchemeMatch | None:
    speaker = timit.speaker_of(entry.path, entry.stem)
    if speaker:
        attributes = {"sex": _SEXES[speaker[0].lower()]} | timit.dialect_of(entry.path)
        return SchemeMatch("TIMIT", speaker, attributes=attributes)
    path = "/" + "/".join((*entry.path.parts[-_FOLDERS_MATCHED - 1 : -1], entry.original_stem))
    for scheme, pattern in zip(SCHEMES, _PATTERNS, strict=True):
        found = pattern.search(path)
        if found:
            groups = found.groupdict()
            speaker = groups.pop("speaker")
            code = groups.pop("class", "")
            if scheme.corpus == "TESS" and speaker.upper() == "OA":
                speaker = "OAF"  # One file of the corpus is misnamed.
            return SchemeMatch(
                scheme.corpus, speaker, scheme.classes.get(code.lower(), code), groups
            )
    return None


def is_background_noise(entry: CorpusFile) -> bool:
    """Speech Commands keeps noise for augmentation among its words."""
    return entry.path.parent.name == "_background_noise_"
