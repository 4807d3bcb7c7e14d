"""The gradient that trains gate, projections, centres and output weights together."""

import numpy as np

from phonotope.plugin import Floats, Ints, responsibilities, softmax
from phonotope_plugins.learners.moe.experts import Experts


def trainable(experts: Experts) -> list[Floats]:
    """The arrays that `gradient` is for, of experts that each have their own basis."""
    directions = [basis.projection.directions for basis in experts.bases]
    centres = [basis.centres for basis in experts.bases]
    return [*experts.mixture.arrays, experts.projection.directions, *directions, *centres]


def gradient(
    experts: Experts, rows: Floats, y: Ints, min_gate: float
) -> tuple[float, list[Floats]]:
    """-Σ log Σₖ gₖ(x) pₖ(y | x) over (n, d) rows, and its gradient for each `trainable` array.

    An expert is left out for the rows whose gate is not above `min_gate`, which saves most of the
    work.
    """
    gate = experts.mixture.gate
    (weights, biases) = experts.mixture.experts.arrays
    gate_values = gate.forward(experts.projection(rows))
    gates = softmax(gate_values[-1])[0]
    gates *= gates > min_gate
    gates /= gates.sum(axis=1, keepdims=True)
    likelihoods = np.zeros_like(gates)
    forward = []
    for expert, basis in enumerate(experts.bases):
        active = np.flatnonzero(gates[:, expert])
        projected = basis.projection(rows[active])
        hidden = basis.activations(projected)
        outputs = softmax(hidden @ weights[expert] + biases[expert])
        likelihoods[active, expert] = outputs[np.arange(len(active)), y[active]]
        forward.append((active, projected, hidden, outputs))
    posterior, loss = responsibilities(gates, likelihoods)
    for_weights = np.zeros_like(weights)
    for_biases = np.zeros_like(biases)
    for_directions, for_centres = [], []
    for expert, (active, projected, hidden, errors) in enumerate(forward):
        basis = experts.bases[expert]
        errors[np.arange(len(active)), y[active]] -= 1
        errors *= np.where(posterior[active, expert] > 1e-9, posterior[active, expert], 0)[:, None]
        for_weights[expert], for_biases[expert] = hidden.T @ errors, errors.sum(axis=0)
        pulls = (errors @ (2 * basis.gamma * weights[expert].T)) * hidden
        for_centres.append(pulls.T @ projected - pulls.sum(axis=0)[:, None] * basis.centres)
        for_projected = pulls @ basis.centres - pulls.sum(axis=1)[:, None] * projected
        for_directions.append((rows[active] - basis.projection.origin).T @ for_projected)
    gate_errors = (gates - posterior)[None]
    for_gate = gate.backward(gate_values, gate_errors)
    for_input = gate.input_gradient(gate_values, gate_errors)[0]
    for_projection = (rows - experts.projection.origin).T @ for_input
    gradients = [*for_gate, for_weights, for_biases, for_projection, *for_directions, *for_centres]
    # Without directions, a projection has nothing to learn.
    pairs = zip(gradients, trainable(experts), strict=True)
    return loss, [part_gradient if array.size else array for part_gradient, array in pairs]
