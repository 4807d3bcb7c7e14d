"""How the labels of a tier are written and coloured, in the strip and wherever they are listed."""

from collections.abc import Iterable

from phonotope.charts import palette
from phonotope.charts.scene import Colours
from phonotope.data.corpus.recordings import Corpus
from phonotope.phonetics.inventory import PhoneInventory

_TINT_OPACITY = 0.35


def labels_in(corpus: Corpus | None, tier: str) -> set[str]:
    """The labels that a tier has in any recording."""
    tiers = (recording.tiers.get(tier) for recording in (corpus.recordings if corpus else ()))
    return set[str]().union(*(tier.labels for tier in tiers if tier))


class LabelStyle:
    """`labels` are those of the tier in the whole dataset, since the set decides the notation.

    Phones are coloured, and any other labels only if they are `numbered` units. With
    `beside_consonants`, a tier that holds only vowels takes the colours of the tier beside it.
    """

    def __init__(
        self, labels: Iterable[str], *, numbered: bool = False, beside_consonants: bool = False
    ) -> None:
        self.labels = tuple(sorted(set(labels) - {""}))
        self._codes = {name: index for index, name in enumerate(self.labels)} | {"": -1}
        self._inventory = PhoneInventory(self.labels)
        are_phones = self._inventory.are_phones
        second_class = (palette.SILENCE,) if are_phones and beside_consonants else ()
        self._style = style = palette.class_style((*self.labels, *second_class))
        self.by_broad_class = bool(style.broad_classes)
        plain = palette.same(palette.GREY, len(style.colours))
        self._tints = palette.faded(
            style.colours if are_phones or numbered else plain, _TINT_OPACITY
        )
        self._tints[-1, 3] = 0

    @property
    def in_order(self) -> list[str]:
        """The labels, with the phones of one broad class together."""
        return [self.labels[at] for at in self._style.order.tolist() if at < len(self.labels)]

    def text_of(self, label: str) -> str:
        """The label as it is shown: a phone in IPA, and anything on one line."""
        if label in self._codes:
            text = self._style.texts[self._codes[label]]
        else:
            text = label
        return " ".join(text.split())

    def tints(self, labels: Iterable[str]) -> Colours:
        """(labels, 4): a pale colour for each, which is clear for none."""
        return self._tints[[self._codes.get(label, -1) for label in labels]]

    def label_for(self, typed: str, replaced: str = "") -> str:
        """The label that is shown as `typed`, so that `æ` does not start a class beside `ae`."""
        if self._inventory.are_phones or typed in self._codes:
            return self._inventory.spelling_of(typed, replaced)
        return next((label for label in self.labels if self.text_of(label) == typed), typed)
