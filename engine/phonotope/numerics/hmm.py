"""The best path through a hidden Markov model, for the transcriber and the aligner.

The model is a network of nodes, such as phones or thirds of phones. Each node is a left-to-right
chain of states, one for each frame since the node was entered. It may be left from any of them,
so the scores for leaving model its duration. The last state loops. All scores are logarithms.
"""

from dataclasses import dataclass

import numpy as np

from phonotope.base.arrays import Floats, Ints, frozen
from phonotope.numerics.kernels.compiler import kernel

NEVER = -1e30
"""The score of what is impossible."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Durations:
    """Duration models, which nodes may share."""

    leave: Floats
    """(models, states): the score of leaving a node from each state of its chain."""
    stay: Floats
    """(models, states): the score of moving on to the next state, or of looping in the last."""
    lengths: Ints
    """(models,): how many of the states each model uses."""


@dataclass(frozen=True, eq=False, kw_only=True)
class HMM:
    columns: Ints
    """(nodes,): the column of the emissions that scores a frame in each node."""
    duration_models: Ints
    """(nodes,): each node's row in `durations`."""
    durations: Durations
    first_arcs: Ints
    """(nodes + 1,): the arcs into node n are those from `first_arcs[n]` up to the next."""
    arc_sources: Ints
    arc_scores: Floats
    start_scores: Floats
    """(nodes,): the score of starting in each node."""
    end_scores: Floats
    bonus_weights: Floats
    """(nodes,): how much of a frame's bonus a node gets for being entered at that frame."""

    @classmethod
    def fully_connected(cls, bigrams: Floats, leave: Floats, stay: Floats) -> "HMM":
        """A node for each phone, from (from, to) `bigrams` and (phones, states) durations."""
        count, states = leave.shape
        nodes, zeros = np.arange(count), np.zeros(count)
        return cls(
            columns=nodes,
            duration_models=nodes,
            durations=Durations(leave=leave, stay=stay, lengths=np.full(count, states)),
            first_arcs=np.arange(count + 1) * count,
            arc_sources=np.tile(nodes, count),
            arc_scores=bigrams.T.ravel(),
            start_scores=zeros,
            end_scores=zeros,
            bonus_weights=zeros,
        )


@dataclass(frozen=True, eq=False)
class BestPath:
    nodes: Ints
    """The nodes in the order of their visits. It is empty if no path is possible."""
    edges: Ints
    """(visits + 1,): visit i lasts from frame `edges[i]` up to the next."""
    score: float


def best_path(
    hmm: HMM,
    emissions: Floats,
    *,
    bonus: Floats | None = None,
    band: tuple[Ints, Ints] | None = None,
) -> BestPath:
    """Decode (frames, columns) `emissions` by the algorithm of Viterbi (1967).

    `bonus` has a score for each frame, which rewards entering a node there. `band` limits each
    frame to a range of nodes. It holds the first node and the node after the last, as two
    (frames,) arrays that never fall. Time and memory grow with the area of the band.
    """
    frames = len(emissions)
    if bonus is None:
        bonus = np.zeros(frames)
    if band is None:
        band = np.zeros(frames, np.int32), np.full(frames, len(hmm.columns))
    nodes, edges, score = _viterbi(
        frozen(emissions),
        frozen(bonus),
        frozen(band[0], np.int32),
        frozen(band[1], np.int32),
        frozen(hmm.columns, np.int32),
        frozen(hmm.duration_models, np.int32),
        frozen(hmm.durations.leave),
        frozen(hmm.durations.stay),
        frozen(hmm.durations.lengths, np.int32),
        frozen(hmm.first_arcs, np.int32),
        frozen(hmm.arc_sources, np.int32),
        frozen(hmm.arc_scores),
        frozen(hmm.start_scores),
        frozen(hmm.end_scores),
        frozen(hmm.bonus_weights),
    )
    return BestPath(nodes, edges, score)


@kernel
def _viterbi(
    emissions: Floats,
    bonus: Floats,
    band_starts: Ints,
    band_stops: Ints,
    columns: Ints,
    duration_models: Ints,
    leave: Floats,
    stay: Floats,
    lengths: Ints,
    first_arcs: Ints,
    arc_sources: Ints,
    arc_scores: Floats,
    start_scores: Floats,
    end_scores: Floats,
    bonus_weights: Floats,
) -> tuple[Ints, Ints, float]:
    """The fields of a BestPath. The arguments are described above, and none is written."""
    frames, count = len(emissions), len(columns)
    # A cell is one node at one frame. Those of a frame lie together, from `first_cells[frame]`.
    first_cells = np.zeros(frames + 1, np.int64)
    for frame in range(frames):
        first_cells[frame + 1] = first_cells[frame] + max(0, band_stops[frame] - band_starts[frame])
    entered_at = np.empty(first_cells[frames], np.int32)  # For a node that is left after the frame.
    entered_by = np.empty(first_cells[frames], np.uint16)  # Its arc, if it is entered at the frame.
    scores = np.full((count, leave.shape[1]), NEVER)
    looping_since = np.zeros(count, np.int32)
    exits = np.full(count, NEVER)
    previous_exits = np.full(count, NEVER)

    for frame in range(frames):
        exits, previous_exits = previous_exits, exits
        first_node = band_starts[frame]
        exits[band_starts[max(0, frame - 2)] : first_node] = NEVER
        for node in range(first_node, band_stops[frame]):
            cell = first_cells[frame] + node - first_node
            entry, best_arc = NEVER, 0
            if frame == 0:
                entry = start_scores[node]
            for arc in range(first_arcs[node], first_arcs[node + 1]):
                score = previous_exits[arc_sources[arc]] + arc_scores[arc]
                if score > entry:
                    entry = score
                    best_arc = arc - first_arcs[node]
            entered_by[cell] = best_arc

            model = duration_models[node]
            emission = emissions[frame, columns[node]]
            last = lengths[model] - 1
            arriving = entry + bonus_weights[node] * bonus[frame]
            best_exit, best_start = NEVER, frame
            for age in range(last):
                here = arriving + emission
                arriving = scores[node, age] + stay[model, age]
                scores[node, age] = here
                if here + leave[model, age] > best_exit:
                    best_exit = here + leave[model, age]
                    best_start = frame - age
            looped = scores[node, last] + stay[model, last]
            if arriving >= looped:
                looped = arriving
                looping_since[node] = frame - last
            scores[node, last] = looped + emission
            if scores[node, last] + leave[model, last] > best_exit:
                best_exit = scores[node, last] + leave[model, last]
                best_start = looping_since[node]
            exits[node], entered_at[cell] = best_exit, best_start

    nodes = np.empty(frames, np.int32)
    edges = np.full(frames + 1, frames, np.int32)
    final_scores = exits + end_scores
    node = final_scores.argmax()
    visit = frames
    total = final_scores[node]
    if total < NEVER / 2:
        return nodes[:0], edges[frames:], NEVER
    while edges[visit] > 0:
        last_frame = edges[visit] - 1
        start = entered_at[first_cells[last_frame] + node - band_starts[last_frame]]
        visit -= 1
        nodes[visit], edges[visit] = node, start
        if start > 0:
            arc = first_arcs[node] + entered_by[first_cells[start] + node - band_starts[start]]
            node = int(arc_sources[arc])
    return nodes[visit:].copy(), edges[visit:].copy(), total
