"""Context rules for DFC and DEC, whose context grows only where they conflict (Kohonen, 1986).

A context is a row of symbols, the most informative first. The rules form a tree in two arrays: rule
number n + 1 has `keys[n]` = parent * BASE + symbol + 1, in rising order, and gives `outputs[n]`.
The root is number 0.
"""

from collections.abc import Mapping

import numpy as np

from phonotope.base.arrays import Array, Ints

BASE = 1 << 16
EDGE = -1
"""The symbol beyond either end of a string."""


def _neighbours(symbols: Ints, offsets: tuple[int, ...]) -> Ints:
    """(symbols, offsets): the symbol at each offset from each."""
    reach = max(map(abs, offsets))
    padded = np.concatenate([[EDGE] * reach, symbols, [EDGE] * reach]).astype(np.int32)
    return np.asarray(padded[np.arange(len(symbols))[:, None] + reach + np.array(offsets)])


def expanding_contexts(symbols: Ints) -> Ints:
    """(symbols, 9): each symbol, then its neighbours on the right and on the left in turn."""
    return _neighbours(symbols, (0, 1, -1, 2, -2, 3, -3, 4, -4))


def learn_rules(contexts: Ints, wanted: Ints, default: Ints, margin: int) -> dict[str, Array]:
    """From (n, length) contexts, rules that give `wanted` instead of the `default` output.

    A rule gives the majority of its examples. It is kept if that corrects at least `margin` more
    examples than the shorter rule before it does, or if it leads to a rule that is kept.
    """
    keys = [np.empty(0, np.int64)]
    outputs = [np.empty(0, np.int32)]
    useful = [np.zeros(1, bool)]
    rows = np.arange(len(wanted))
    parents = np.zeros(len(wanted), np.int64)
    output, count = default, 0
    for column in contexts.T:
        if not len(rows):
            break
        new_keys, rule = np.unique(parents * BASE + column[rows] + 1, return_inverse=True)
        majority, votes = _majority(rule, wanted[rows])
        better = votes - np.bincount(rule, wanted[rows] == output) >= margin
        output = np.where(better[rule], majority[rule], output)
        keys.append(new_keys)
        outputs.append(np.where(better, majority, -1).astype(np.int32))
        useful.append(better)
        conflicts = (np.bincount(rule, wanted[rows] != output) >= margin)[rule]
        rows = rows[conflicts]
        parents = count + 1 + rule[conflicts]
        output = output[conflicts]
        count += len(new_keys)
    return _pruned(np.concatenate(keys), np.concatenate(outputs), np.concatenate(useful))


def apply_rules(rules: Mapping[str, Array], contexts: Ints, default: Ints) -> Ints:
    """The output of the longest rule that fits and has one (-1 is none), else `default`."""
    keys, outputs = rules["keys"], rules["outputs"]
    output = default.astype(np.int32)
    rows = np.arange(len(output))
    parents = np.zeros(len(output), np.int64)
    for column in contexts.T if len(keys) else ():
        sought = parents * BASE + column[rows] + 1
        at = np.minimum(np.searchsorted(keys, sought), len(keys) - 1)
        fits = keys[at] == sought
        rows, at = rows[fits], at[fits]
        output[rows], parents = np.where(outputs[at] >= 0, outputs[at], output[rows]), at + 1
    return output


def _majority(groups: Ints, values: Ints) -> tuple[Ints, Ints]:
    """The commonest value of each group, and its count."""
    size = int(values.max()) + 1
    pairs, counts = np.unique(groups * size + values, return_counts=True)
    order = np.lexsort((-counts, pairs // size))
    best = order[np.flatnonzero(np.diff(pairs[order] // size, prepend=-1))]
    return pairs[best] % size, counts[best]


def _pruned(keys: Ints, outputs: Ints, kept: Array) -> dict[str, Array]:
    """Only the `kept` rules, counting the root, and those on the way to them."""
    parents, symbols = np.divmod(keys, BASE)
    kept[0] = True
    while not kept[needed := parents[kept[1:]]].all():
        kept[needed] = True
    numbers = np.cumsum(kept) - 1
    return {"keys": (numbers[parents] * BASE + symbols)[kept[1:]], "outputs": outputs[kept[1:]]}
