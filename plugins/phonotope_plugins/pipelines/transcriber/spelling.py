"""Dynamically Expanding Context from phones to letters."""

from collections.abc import Sequence

import numpy as np

from phonotope.plugin import Analysis, Stage, Tier, apply_rules, expanding_contexts, learn_rules
from phonotope_plugins.pipelines.transcriber.tiers import PHONES, SPELLING, class_indices


def spelling_stage(
    examples: Sequence[tuple[Tier, Sequence[str]]], classes: Sequence[str], margin: int
) -> Stage:
    """From phones and the letters of each, which end in a space where a word does."""
    numbers = {"": 0}
    wanted = [
        numbers.setdefault(piece, len(numbers)) for _, spelled in examples for piece in spelled
    ]
    contexts = np.concatenate(
        [expanding_contexts(class_indices(utterance.labels, classes)) for utterance, _ in examples]
    )
    rules = learn_rules(contexts, np.array(wanted, int), np.zeros(len(wanted), int), margin)
    return Stage("spelling", rules | {"productions": np.array(list(numbers))})


def run(stage: Stage, analysis: Analysis) -> None:
    phones = analysis.tiers.pop(PHONES)
    contexts = expanding_contexts(class_indices(phones.labels, analysis.classes))
    chosen = apply_rules(stage.arrays, contexts, np.zeros(len(phones), int))
    firsts: list[int] = []
    lasts: list[int] = []
    words: list[str] = []
    for index, piece in enumerate(stage.arrays["productions"][chosen].tolist()):
        if piece.strip() and (not words or words[-1].endswith(" ")):
            firsts.append(index)
            lasts.append(index)
            words.append(piece)
        elif piece and words and not words[-1].endswith(" "):
            lasts[-1] = index
            words[-1] += piece
    spelled = Tier(phones.starts[firsts], phones.ends[lasts], tuple(map(str.strip, words)))
    # The phones stay last, as the model's answer.
    analysis.tiers |= {SPELLING: spelled, PHONES: phones}
