"""Keeps a model of some segments, such as the vowels, from answering the others."""

from collections.abc import Mapping, Sequence

import numpy as np

from phonotope.base.arrays import Floats
from phonotope.data.rows.dataset import BROAD_CLASS, Column
from phonotope.phonetics.inventory import PhoneInventory

Scope = Mapping[str, Sequence[str]]
"""For some named columns, the values of the segments that a model answers."""


def scope_of(where: Mapping[str, Sequence[str]], tier: str | None) -> Scope:
    """Of a run's `where`, the conditions on what a segment of `tier` is.

    A model of women's vowels, or of the vowels in one word, is meant to be tried on the others.
    """
    return {name: values for name, values in where.items() if name in (BROAD_CLASS, "phones", tier)}


def within_scope(
    rows: Floats, columns: Mapping[str, Column], scope: Scope
) -> tuple[Floats, list[str]]:
    """The (segments, features) rows, blank where they lie outside the scope; and notes."""
    notes = []
    for name, values in scope.items():
        trained = f"The model was trained only where {name} is {' or '.join(values)}"
        if name not in columns:
            notes.append(f"{trained}. This data has no {name}, so every segment is answered.")
            continue
        outside = ~columns[name].among(_spellings(values, columns[name].names))
        if outside.any():
            notes.append(f"{trained}, so the other segments have no answer.")
            rows = np.where(outside[:, None], np.float32("nan"), rows)
    return rows, notes


def _spellings(wanted: Sequence[str], labels: Sequence[str]) -> list[str]:
    """The wanted labels, and those of `labels` that are the same phones in the other notation."""
    sounds = set(map(PhoneInventory(wanted).ipa, wanted))
    inventory = PhoneInventory(labels)
    return [*wanted, *(label for label in labels if inventory.ipa(label) in sounds)]
