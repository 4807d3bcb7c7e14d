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
_CHECKED = ". A person made or checked"
_QUOTED = r'"(?:[^"\\\x00-\x1f]|\\["\\bfnrt]|\\u[0-9a-fA-F]{4})*"'
_CHECKED_TIER = re.compile(rf"({_QUOTED}) \(with labels at((?: -?\d+\.\d+)*) s\)")
_ENDINGS = (" - words", " - phones")
"""Of the tiers that the aligner makes for each speaker."""
_TIMES_LISTED = 5

SpansByTier = Mapping[str, Sequence[Span]]
"""All the tiers of a file, by name."""


def mark_text(names: Iterable[str], tiers: SpansByTier | None = None) -> str:
    """The text of the one interval of `MARK_TIER`, which lists the tiers that have these names.

    It also lists the speakers' words and phones that are a person's, each with a few times at
    which it has labels. By those it is known if the speakers are renamed.
    """
    names = list(names)
    text = f"{_OPENING} {', '.join(map(_quoted, names))}"
    checked = []
    for name, spans in (tiers or {}).items():
        if name.endswith(_ENDINGS) and name not in names:
            times = "".join(f" {time:.3f}" for time in _sample_times(spans))
            checked.append(f"{_quoted(name)} (with labels at{times} s)")
    if checked:
        text += f"{_CHECKED} {', '.join(checked)}"
    return text


def is_mark(name: str, labels: Iterable[str]) -> bool:
    """Whether a tier is the list of the model's tiers, and not the user's with a similar name."""
    return name.startswith(MARK_TIER) and any(label.startswith(_OPENING) for label in labels)


def marked_names(text: str) -> set[str]:
    """The names of the model's tiers in a text from `mark_text`."""
    return set(map(json.loads, re.findall(_QUOTED, text.partition(_CHECKED)[0])))


def model_tiers(text: str, tiers: SpansByTier) -> set[str]:
    """The model's tiers as they are now called: `Ann - phones`, if `A` was renamed to `Ann`."""
    marked = marked_names(text)
    by_people = _CHECKED_TIER.findall(text.partition(_CHECKED)[2])
    for ending in _ENDINGS:
        of_kind = {name: spans for name, spans in tiers.items() if name.endswith(ending)}
        checked = {
            _present_name(name, [*map(float, times.split())], of_kind)
            for quoted, times in by_people
            if (name := json.loads(quoted)).endswith(ending)
        }
        unchecked = of_kind.keys() - checked
        if any(name.endswith(ending) and name not in unchecked for name in marked):
            # One of the model's speakers has been renamed, so any new name may be theirs.
            marked = (marked | unchecked) - checked
    return marked


def _quoted(name: str) -> str:
    return json.dumps(name, ensure_ascii=False)


def _labelled(spans: Iterable[Span]) -> list[Span]:
    return [span for span in spans if span[2].strip()]


def _sample_times(spans: Sequence[Span]) -> list[float]:
    """The midpoints of a few labelled spans, spread over the tier."""
    labelled = _labelled(spans)
    step = len(labelled) // _TIMES_LISTED + 1
    return [(start + end) / 2 for start, end, _ in labelled[step // 2 :: step]]


def _present_name(name: str, times: Sequence[float], tiers: SpansByTier) -> str:
    """The one tier that has labels at most of the times, if the tier of this name has not."""
    holders = []
    for other, spans in tiers.items():
        index = SpanIndex(_labelled(spans))
        if 2 * sum(map(index.covers, times)) > len(times):
            holders.append(other)
    return holders[0] if len(holders) == 1 else name
