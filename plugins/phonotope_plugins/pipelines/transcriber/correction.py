"""Dynamically Expanding Context (DEC; Kohonen, 1986): rewrites a phone as none, one or several."""

from collections.abc import Sequence

import numpy as np

from phonotope.plugin import (
    Analysis,
    Ints,
    Stage,
    Tier,
    apply_rules,
    expanding_contexts,
    learn_rules,
)
from phonotope_plugins.pipelines.transcriber.tiers import PHONES, class_indices, frame_labels

_MAX_PRODUCTION = 3


def correction_stage(
    hypotheses: Sequence[Sequence[str]],
    targets: Sequence[Sequence[tuple[str, ...]]],
    classes: Sequence[str],
    margin: int,
    input_tier: str,
) -> Stage:
    """From phone strings, and for each of their phones those that it should have been.

    The uncorrected phones are kept as the tier `input_tier`.
    """
    numbers: dict[tuple[str, ...], int] = {(name,): at for at, name in enumerate(classes)}
    wanted = [
        numbers.setdefault(one[:_MAX_PRODUCTION], len(numbers))
        for target in targets
        for one in target
    ]
    contexts = np.concatenate(
        [expanding_contexts(class_indices(hypothese, classes)) for hypothese in hypotheses]
    )
    rules = learn_rules(contexts, np.array(wanted, dtype=np.int32), contexts[:, 0], margin)
    productions = np.full((len(numbers), _MAX_PRODUCTION), -1, dtype=np.int32)
    for row, phones in zip(productions, numbers, strict=True):
        row[: len(phones)] = class_indices(phones, classes)
    return Stage(
        "expanding-context", rules | {"productions": productions}, {"input_tier": input_tier}
    )


def run(stage: Stage, analysis: Analysis) -> None:
    merged = analysis.tiers.pop(PHONES)
    analysis.tiers[stage.settings.get("input_tier", "merged")] = merged
    phones = class_indices(merged.labels, analysis.classes)
    produced = stage.arrays["productions"][
        apply_rules(stage.arrays, expanding_contexts(phones), phones)
    ]
    present = produced >= 0
    source = present.nonzero()[0]
    # New phones share the time of the old one; that of a deleted one goes to the phone before it.
    fraction = (present.cumsum(axis=1) - 1)[present] / present.sum(axis=1)[source]
    starts = merged.starts[source] + fraction * (merged.ends - merged.starts)[source]
    ends = np.append(starts[1:], merged.ends[-1:])[: len(starts)]
    labels = tuple(analysis.classes[phone] for phone in produced[present].tolist())
    tier = analysis.tiers[PHONES] = Tier(starts, ends, labels)
    analysis.labels = frame_labels(tier, analysis)


def explain(stage: Stage, phones: Ints, position: int) -> Ints:
    """What the rule for one phone reads: the phone, then its neighbours right and left in turn."""
    return deciding_context(stage, expanding_contexts(phones)[[position]], phones[[position]])


def deciding_context(stage: Stage, context: Ints, default: Ints) -> Ints:
    """The shortest beginning of a (1, length) context that gives the output of the whole."""
    outputs = [
        apply_rules(stage.arrays, context[:, :length], default)[0]
        for length in range(1, context.shape[1] + 1)
    ]
    return context[0, : 1 + outputs.index(outputs[-1])]
