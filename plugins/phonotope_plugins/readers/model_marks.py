"""How label files say which of their tiers a model made.

A TextGrid has no place for metadata that Praat would keep, so a last tier lists those tiers. The
others keep their names, and renaming one in Praat adopts it as the user's own, unless only
its speaker was renamed.
"""

import json
import re
from collections.abc import Iterable, Mapping, Sequence

from phonotope.plugin import Span, SpanIndex

MARK_TIER = "model-labelled"
ELAN_ANNOTATOR = "Phonotope (model-labelled)"
"""The ANNOTATOR attribute of a model's tier in an ELAN file."""

_OPENING = "A Phonotope model made the tiers"
_SPEAKERS = ". To know the speakers if they are renamed:"
_QUOTED = r'"(?:[^"\\\x00-\x1f]|\\["\\bfnrt]|\\u[0-9a-fA-F]{4})*"'
_TIMES_OF_TIER = re.compile(rf"({_QUOTED}) has labels at((?: -?\d+\.\d+)*) s")
_ENDINGS = (" - words", " - phones")
"""Of the tiers that the aligner makes for each speaker."""
_TIMES_LISTED = 5

SpansByTier = Mapping[str, Sequence[Span]]
"""All the tiers of a file, by name."""


def mark_text(names: Iterable[str], tiers: SpansByTier | None = None) -> str:
    """The text of the one interval of `MARK_TIER`, which lists the tiers that have these names.

    It goes on with every speaker's words and phones, the model's or not, and gives a few times at
    which each has labels.
    """
    names = list(names)
    text = f"{_OPENING} {', '.join(map(_quoted, names))}"
    sentences = []
    for name, spans in (tiers or {}).items():
        if name.endswith(_ENDINGS):
            times = "".join(f" {time:.3f}" for time in _sample_times(spans))
            sentences.append(f"{_quoted(name)} has labels at{times} s")
    if sentences:
        text += f"{_SPEAKERS} {'; '.join(sentences)}"
    return text


def is_mark(name: str, labels: Iterable[str]) -> bool:
    """Whether a tier is the list of the model's tiers, and not the user's with a similar name."""
    return name.startswith(MARK_TIER) and any(label.startswith(_OPENING) for label in labels)


def marked_names(text: str) -> set[str]:
    """The names of the model's tiers in a text from `mark_text`."""
    return set(map(json.loads, re.findall(_QUOTED, text.partition(_SPEAKERS)[0])))


def model_tiers(text: str, tiers: SpansByTier) -> set[str]:
    """The model's tiers as they are now called: `Ann - phones`, if `A` was renamed to `Ann`."""
    marked = marked_names(text)
    times = {
        json.loads(quoted): [float(time) for time in listed.split()]
        for quoted, listed in _TIMES_OF_TIER.findall(text.partition(_SPEAKERS)[2])
    }
    by_model = marked - times.keys()
    for ending in _ENDINGS:
        of_kind = {name: spans for name, spans in tiers.items() if name.endswith(ending)}
        now = _present_names(
            {name: times[name] for name in times if name.endswith(ending)}, of_kind
        )
        own = {now[name] for name in marked & now.keys()}
        if own - of_kind.keys():
            # One of the model's tiers cannot be found, so any new name may be its.
            own |= of_kind.keys() - now.values()
        by_model |= own
    return by_model


def _quoted(name: str) -> str:
    return json.dumps(name, ensure_ascii=False)


def _labelled(spans: Iterable[Span]) -> list[Span]:
    return [span for span in spans if span[2].strip()]


def _sample_times(spans: Sequence[Span]) -> list[float]:
    """The midpoints of a few labelled spans, spread over the tier."""
    labelled = _labelled(spans)
    step = len(labelled) // _TIMES_LISTED + 1
    return [(start + end) / 2 for start, end, _ in labelled[step // 2 :: step]]


def _present_names(times: Mapping[str, Sequence[float]], tiers: SpansByTier) -> dict[str, str]:
    """For each earlier name, the one tier that has labels at most of its times, or else itself."""
    indices = {name: SpanIndex(_labelled(spans)) for name, spans in tiers.items()}
    holders = {
        name: [other for other in tiers if 2 * sum(map(indices[other].covers, own)) > len(own)]
        for name, own in times.items()
    }
    unchanged = {name for name in times if name in holders[name]}
    names = {}
    for name in times:
        others = [other for other in holders[name] if other not in unchanged]
        names[name] = others[0] if len(others) == 1 and name not in unchanged else name
    return names
