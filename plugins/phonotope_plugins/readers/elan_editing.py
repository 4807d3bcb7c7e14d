"""Makes changes to the annotations of a parsed ELAN file, and keeps its references right."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import count
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement

from phonotope.plugin import Change, InputError, Span, SpanIndex, clean_label
from phonotope_plugins.readers.elan import (
    annotation_times,
    dependence_of,
    linguistic_type,
    tier_depths,
)
from phonotope_plugins.readers.spans import parse_number

_SLOT_REFS = "TIME_SLOT_REF1", "TIME_SLOT_REF2"
_ID = "ANNOTATION_ID"


class AnnotationEditor:
    """`points` names the tiers in which an annotation of one millisecond stands for a point."""

    def __init__(self, path: Path, document: Element, points: Collection[str]) -> None:
        self._path = path
        self._document = document
        self._points = points
        order = document.find("TIME_ORDER")
        if order is None:
            raise InputError(f"{path.name} has no TIME_ORDER, so it is not a whole ELAN file.")
        self._order = order
        times, self._origin = annotation_times(path, document)
        self._times = {
            annotation: times[annotation.get(_ID, "")]
            for annotation in document.findall("TIER/ANNOTATION/*")
        }
        """The start and end of each annotation in milliseconds, as they will be."""
        self._retimed: dict[Element, None] = {}
        """The annotations that are new or have other times."""
        self._annotation_ids = _new_ids(document, _ID, "a")
        self._slot_ids = _new_ids(document, "TIME_SLOT_ID", "ts")
        self._slots_in_use = set(self._slot_users())
        self._old_times = dict(self._times)

    def apply(self, changes: Mapping[Element, Sequence[Change]]) -> None:
        """`changes` are by the tier's element, with times in seconds of the recording."""
        for tier, tier_changes in changes.items():
            if tier_changes:
                self._change(tier, tier_changes)
        if not self._retimed and len(self._times) == len(self._old_times):
            return
        placed = self._place_slots()
        tiers = self._document.findall("TIER")
        by_name = {tier.get("TIER_ID"): tier for tier in tiers}
        for tier in sorted(tiers, key=tier_depths(tiers).__getitem__):
            parent = by_name.get(tier.get("PARENT_REF"))
            if parent is not None and (changes.get(tier) or changes.get(parent)):
                self._tie_to_parent(tier, parent)
        self._put_slots_in_order(placed)
        self._check_references()

    def _change(self, tier: Element, changes: Sequence[Change]) -> None:
        wrappers = {wrapper[0]: wrapper for wrapper in tier.findall("ANNOTATION") if len(wrapper)}
        by_span = defaultdict(list)
        for existing in wrappers:
            label = clean_label(existing.findtext("ANNOTATION_VALUE", ""))
            by_span[*self._seconds(existing), label].append(existing)
        index = SpanIndex(sorted(by_span))
        added = list[Element]()
        reached = 0
        vocabulary = self._vocabulary(tier)
        holds_points = tier.get("TIER_ID") in self._points
        for change in changes:
            # ELAN has nothing like a boundary between two gaps.
            old, new = (span if holds_points else _unless_boundary(span) for span in change)
            annotation = None
            if old is not None:
                in_file = index.find(old) or index.find(self._as_stored(old))
                if in_file is None or not by_span[in_file]:
                    raise InputError(f"{self._path.name} changed during the export. Export again.")
                annotation = by_span[in_file].pop(0)
            if new is None:
                if annotation is not None:
                    del wrappers[annotation], self._times[annotation]
                continue
            if annotation is None:
                annotation = self._new_annotation(tier)
                added.append(annotation)
            if old is None or old[:2] != new[:2]:
                reached = self._set_times(annotation, new, reached if old is None else 0)
            if old is None or old[2] != new[2]:
                _set_label(annotation, new[2], vocabulary)
        for annotation in added:
            wrappers[annotation] = Element("ANNOTATION")
            wrappers[annotation].append(annotation)
        starts = {annotation: self._times[annotation][0] for annotation in wrappers}
        kept = list(wrappers)[: len(wrappers) - len(added)]
        tier[:] = [wrappers[annotation] for annotation in _merged(kept, added, starts)]
        if added:
            self._note_last_id(added[-1])

    def _seconds(self, annotation: Element) -> tuple[float, float]:
        start, end = self._times[annotation]
        return (self._origin + start) / 1000, (self._origin + end) / 1000

    def _milliseconds(self, seconds: float) -> int:
        return max(0, round(1000 * seconds - self._origin))

    def _as_stored(self, span: Span) -> Span:
        start = self._milliseconds(span[0])
        end = max(start + 1, self._milliseconds(span[1]))
        return (self._origin + start) / 1000, (self._origin + end) / 1000, span[2]

    def _set_times(self, annotation: Element, new: Span, earliest: int) -> int:
        """Returns the end. Rounding must not make a new annotation overlap the one before it."""
        start = max(earliest, self._milliseconds(new[0]))
        end = max(start + 1, self._milliseconds(new[1]))
        self._times[annotation] = start, end
        self._retimed[annotation] = None
        return end

    def _new_annotation(self, tier: Element) -> Element:
        is_symbolic = dependence_of(self._document, tier) in ("association", "symbolic subdivision")
        kind = "REF_ANNOTATION" if is_symbolic else "ALIGNABLE_ANNOTATION"
        return Element(kind, {_ID: next(self._annotation_ids)})

    def _note_last_id(self, annotation: Element) -> None:
        """ELAN numbers its next annotation from this property."""
        number = annotation.attrib[_ID].removeprefix("a")
        for counter in self._document.findall("HEADER/PROPERTY[@NAME='lastUsedAnnotationId']"):
            counter.text = number

    def _vocabulary(self, tier: Element) -> dict[str, str]:
        """The id of each entry of the tier's controlled vocabulary, by its text."""
        name = linguistic_type(self._document, tier).get("CONTROLLED_VOCABULARY_REF")
        entries = {}
        for vocabulary in self._document.findall("CONTROLLED_VOCABULARY"):
            for entry in (
                vocabulary.findall("CV_ENTRY_ML") if vocabulary.get("CV_ID") == name else ()
            ):
                for value in entry.findall("CVE_VALUE"):
                    entries[clean_label(value.text or "")] = entry.get("CVE_ID", "")
        return entries

    def _slot_users(self) -> dict[str, list[tuple[Element, int]]]:
        """The annotations that use each time slot, with 0 for their start and 1 for their end."""
        users = defaultdict(list)
        for annotation in self._times:
            for edge, attribute in enumerate(_SLOT_REFS):
                if attribute in annotation.attrib:
                    users[annotation.attrib[attribute]].append((annotation, edge))
        return users

    def _place_slots(self) -> list[Element]:
        """Give the new times to time slots. Returns the slots that are new or have moved."""
        slots = {slot.get("TIME_SLOT_ID", ""): slot for slot in self._order}
        placed: list[Element] = []

        def new_slot(time: float) -> str:
            attributes = {"TIME_SLOT_ID": next(self._slot_ids), "TIME_VALUE": str(round(time))}
            placed.append(Element("TIME_SLOT", attributes))
            return attributes["TIME_SLOT_ID"]

        for key, users in self._slot_users().items():
            if not any(annotation in self._retimed for annotation, _ in users):
                continue
            was = round(self._old_times[users[0][0]][users[0][1]])
            by_time = defaultdict(list)
            for annotation, edge in users:
                by_time[round(self._times[annotation][edge])].append((annotation, edge))
            # The slot stays with those who stay. Others that shared it get one of their own.
            time = was if was in by_time else next(iter(by_time))
            if time != was or "TIME_VALUE" not in slots[key].attrib:
                slots[key].set("TIME_VALUE", str(time))
            if time != was:
                placed.append(slots[key])
            for other_time in sorted(by_time.keys() - {time}):
                other_key = new_slot(other_time)
                for annotation, edge in by_time[other_time]:
                    annotation.set(_SLOT_REFS[edge], other_key)
        for annotation in self._retimed:
            if annotation.tag == "ALIGNABLE_ANNOTATION" and annotation not in self._old_times:
                for attribute, edge_time in zip(_SLOT_REFS, self._times[annotation], strict=True):
                    annotation.set(attribute, new_slot(edge_time))
        return placed

    def _tie_to_parent(self, tier: Element, parent_tier: Element) -> None:
        dependence = dependence_of(self._document, tier)
        parents = {parent.get(_ID, ""): parent for parent in parent_tier.findall("ANNOTATION/*")}
        index = SpanIndex(sorted((*self._seconds(parent), key) for key, parent in parents.items()))
        families = defaultdict(list)
        for annotation in tier.findall("ANNOTATION/*"):
            key = annotation.get("ANNOTATION_REF")
            if annotation in self._retimed or key not in parents:
                match = index.best_match(*self._seconds(annotation))
                key = match[2] if match else key
            if key in parents:
                families[key].append(annotation)
        for key, children in families.items():
            children.sort(key=self._times.__getitem__)
            if dependence == "time subdivision":
                self._share_slots(parents[key], children)
            elif dependence != "inclusion":
                _refer_to(key, children, in_sequence=dependence == "symbolic subdivision")

    def _share_slots(self, parent: Element, children: Sequence[Element]) -> None:
        """The parts of a time subdivision use their parent's slots, and those of each other."""
        if parent.tag != "ALIGNABLE_ANNOTATION":
            return
        edges = [
            (parent, 0),
            *((child, edge) for child in children for edge in (0, 1)),
            (parent, 1),
        ]
        for pair in zip(edges[::2], edges[1::2], strict=True):
            # The parent's slot, or else one that was in the file, is the one to keep.
            (kept, edge), (other, other_edge) = sorted(
                pair, key=lambda use: (use[0] is not parent, use[0] not in self._old_times)
            )
            if round(self._times[kept][edge]) == round(self._times[other][other_edge]):
                other.set(_SLOT_REFS[other_edge], kept.attrib[_SLOT_REFS[edge]])

    def _put_slots_in_order(self, placed: Sequence[Element]) -> None:
        """ELAN expects its slots in order of time. Those that are no longer used are dropped."""
        users, moved = self._slot_users(), set(placed)
        times, latest = {}, 0.0
        for slot in [*self._order, *placed]:
            key = slot.get("TIME_SLOT_ID", "")
            if key in users:
                annotation, edge = users[key][0]
                times[slot] = latest = self._times[annotation][edge]
            elif key not in self._slots_in_use and slot not in moved:
                times[slot] = latest = parse_number(slot.get("TIME_VALUE", str(latest)))
        unmoved = [slot for slot in self._order if slot in times and slot not in moved]
        self._order[:] = _merged(unmoved, (slot for slot in placed if slot in times), times)

    def _check_references(self) -> None:
        """A tier that came from another file need not fit this file's hierarchy."""
        present = {annotation.get(_ID) for annotation in self._times}
        for tier in self._document.findall("TIER"):
            for annotation in tier.findall("ANNOTATION/REF_ANNOTATION"):
                if annotation.get("ANNOTATION_REF") not in present:
                    raise InputError(
                        f"In {self._path.name}, the annotation of {tier.get('TIER_ID')} at "
                        f"{self._seconds(annotation)[0]:.3f} s would have no parent in "
                        f"{tier.get('PARENT_REF')}, so the file was not written."
                    )


def _unless_boundary(span: Span | None) -> Span | None:
    if span is not None and span[0] == span[1] and not span[2]:
        return None
    return span


def _set_label(annotation: Element, label: str, vocabulary: Mapping[str, str]) -> None:
    value = annotation.find("ANNOTATION_VALUE")
    if value is None:
        value = SubElement(annotation, "ANNOTATION_VALUE")
    value.text = label
    if label in vocabulary:
        annotation.set("CVE_REF", vocabulary[label])
    else:
        annotation.attrib.pop("CVE_REF", None)


def _refer_to(parent: str, children: Sequence[Element], *, in_sequence: bool) -> None:
    previous = None
    for child in children:
        child.set("ANNOTATION_REF", parent)
        if in_sequence and previous is None:
            child.attrib.pop("PREVIOUS_ANNOTATION", None)
        elif in_sequence and previous is not None:
            child.set("PREVIOUS_ANNOTATION", previous.get(_ID, ""))
        previous = child


def _merged(
    kept: Sequence[Element], added: Iterable[Element], times: Mapping[Element, float]
) -> list[Element]:
    """`kept` in their own order, with each of `added` before the first that is later than it."""
    waiting = sorted(added, key=times.__getitem__)[::-1]
    merged = []
    for element in kept:
        while waiting and times[waiting[-1]] < times[element]:
            merged.append(waiting.pop())
        merged.append(element)
    return merged + waiting[::-1]


def _new_ids(document: Element, attribute: str, prefix: str) -> Iterator[str]:
    """Ids that follow the highest one in the document."""
    numbers = [element.get(attribute, "").removeprefix(prefix) for element in document.iter()]
    if attribute == _ID:
        counter = document.findtext("HEADER/PROPERTY[@NAME='lastUsedAnnotationId']", "")
        numbers.append(counter.strip())
    highest = max((int(number) for number in numbers if number.isdecimal()), default=0)
    return (f"{prefix}{number}" for number in count(highest + 1))
