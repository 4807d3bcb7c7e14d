"""Maps the labels of a dataset to the classes of a model, which may spell them otherwise."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from phonotope.data.corpus.recordings import Corpus, Recording
from phonotope.data.rows.columns import labels_of
from phonotope.errors import InputError
from phonotope.phonetics.label_mapping import map_labels
from phonotope.results import first_names

_MAX_LABELS_NAMED = 8


def label_mapping(
    labels: Iterable[str], classes: Sequence[str], chosen: Mapping[str, str] | None = None
) -> dict[str, str]:
    """The class for each label, or empty text for none. `chosen` overrides the usual mapping."""
    labels = list(labels)
    chosen = chosen or {}
    unknown = set(chosen.values()) - {*classes, ""}
    if unknown:
        offer = first_names(list(classes), 40)
        raise InputError(f"The model has no class {min(unknown)!r}. Its classes: {offer}.")
    same = set(labels) <= set(classes)
    if same:
        usual = {label: label for label in labels}
    else:
        usual = map_labels(labels, classes)
    return {label: chosen.get(label, usual.get(label, "")) for label in labels}


def relabelled(
    corpus: Corpus, label: str | None, classes: Sequence[str], chosen: Mapping[str, str] | None
) -> tuple[Corpus, dict[str, str]]:
    """The corpus with one tier or tag spelled as the classes are, and the mapping that was used."""
    if label is None or not classes:
        return corpus, {}
    mapping = label_mapping(labels_of(corpus, label), classes, chosen)

    def respelled(recording: Recording) -> Recording:
        tier = recording.tiers.get(label)
        if tier:
            tier = replace(tier, labels=tuple(mapping.get(label) or label for label in tier.labels))
            return replace(recording, tiers={**recording.tiers, label: tier})
        tag = mapping.get(recording.tags.get(label, ""))
        if tag:
            return replace(recording, tags={**recording.tags, label: tag})
        return recording

    return corpus.only(map(respelled, corpus.recordings)), mapping


def unknown_labels_note(fractions: Mapping[str, float]) -> tuple[str, ...]:
    if not fractions:
        return ()
    listed = [f"{name} ({100 * fraction:.2g}%)" for name, fraction in fractions.items()]
    return (
        f"The model has no class for {sum(fractions.values()):.1%} of the labelled data, which is "
        f"not counted as errors: {first_names(listed, _MAX_LABELS_NAMED)}.",
    )
