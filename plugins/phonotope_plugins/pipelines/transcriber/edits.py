"""Levenshtein distance and alignment of symbol strings."""

from collections.abc import Sequence

from rapidfuzz.distance import Levenshtein


def _coded(reference: Sequence[str], hypothesis: Sequence[str]) -> tuple[list[int], list[int]]:
    """As integers, because rapidfuzz compares other symbols by hashes that vary between runs."""
    codes: dict[str, int] = {}
    first, second = (
        [codes.setdefault(symbol, len(codes)) for symbol in sequence]
        for sequence in (reference, hypothesis)
    )
    return first, second


def edit_distance(reference: Sequence[str], hypothesis: Sequence[str]) -> int:
    """The fewest substitutions, deletions and insertions that turn one into the other."""
    return Levenshtein.distance(*_coded(reference, hypothesis))


def aligned(reference: Sequence[str], hypothesis: Sequence[str]) -> list[tuple[str, ...]]:
    """For each symbol of the hypothesis, the symbols of the reference that it should have been.

    A deleted symbol goes with the one before it, or at the start with the first.
    """
    parts: list[tuple[str, ...]] = [()] * len(hypothesis)
    for edit in Levenshtein.opcodes(*_coded(reference, hypothesis)) if hypothesis else ():
        for offset, symbol in enumerate(reference[edit.src_start : edit.src_end]):
            if edit.tag == "delete":
                index = edit.dest_start - 1
            else:
                index = edit.dest_start + offset
            parts[max(0, index)] += (symbol,)
    return parts
