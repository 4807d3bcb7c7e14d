"""Keeps a model of some segments, such as the vowels, from answering the others."""

from collections.abc import Mapping, Sequence

import numpy as np

from phonotope.base.arrays import Floats
from phonotope.data.rows.columns import BROAD_CLASS
from phonotope.data.rows.dataset import Column
from phonotope.phonetics.inventory import PhoneInventory


def within_scope(
    rows: Floats, columns: Mapping[str, Column], where: Mapping[str, Sequence[str]], tier: str
) -> tuple[Floats, list[str]]:
    """(segments, features) rows, blank where the run's `where` would leave them out; and notes.

    Only conditions on what a segment is count: its phone, its broad class, or its label in `tier`.
    A model of women's vowels, or of the vowels in one word, is meant to be tried on the others.
    """
    notes = []
    for name in (each for each in where if each in (BROAD_CLASS, "phones", tier)):
        trained = f"The model was trained only where {name} is {' or '.join(where[name])}"
        if name not in columns:
            notes.append(f"{trained}. This data has no {name}, so every segment is answered.")
        elif (outside := ~columns[name].among(_spellings(where[name], columns[name].names))).any():
            notes.append(f"{trained}, so the other segments have no answer.")
            rows = np.where(outside[:, None], np.float32("nan"), rows)
    return rows, notes


def _spellings(wanted: Sequence[str], labels: Sequence[str]) -> list[str]:
    """The wanted labels, and those of `labels` that are the same phones in the other notation."""
    sounds = set(map(PhoneInventory(wanted).ipa, wanted))
    inventory = PhoneInventory(labels)
    return [*wanted, *(label for label in labels if inventory.ipa(label) in sounds)]
