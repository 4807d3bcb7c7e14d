"""The parameters of `algorithms.descent`, for the methods that train with it."""

from typing import Literal

from phonotope.base.params import param, parameters


@parameters
class DescentParams:
    optimiser: Literal["adam", "batch"] = param(
        "adam",
        "AdamW on mini-batches, or the paper's batch gradient descent.",
        title="Optimiser",
        advanced=True,
    )
    max_iter: int | None = param(
        None,
        "Passes of gradient training over the rows. Auto: by the number of rows.",
        title="Gradient training",
        unit="epochs",
        low=1,
        advanced=True,
    )
    learning_rate: float = param(
        0.003,
        "Adam's first rate, which falls to zero; or the constant rate of batch descent.",
        title="Learning rate",
        low=0,
        advanced=True,
    )
    momentum: float = param(
        0.002,
        "Batch descent adds this fraction of the last update.",
        title="Momentum",
        low=0,
        high=1,
        advanced=True,
    )
    tol: float = param(
        1e-4,
        "Batch descent stops when the MSE changes by less than this.",
        title="Tolerance",
        low=0,
        advanced=True,
    )
    weight_decay: float = param(
        0.1, "AdamW's decay of the weights.", title="Weight decay", low=0, advanced=True
    )
    noise: float | None = param(
        None,
        "Gaussian noise added to the inputs in training. Auto: by rows and columns.",
        title="Input noise",
        unit="SD",
        low=0,
        high=10,
        advanced=True,
    )
    drift: float | None = param(
        None,
        "Shifts training rows as other voices would. Auto: up to 1.4, less with more speech.",
        title="Voice variation",
        unit="SD",
        low=0,
        high=10,
        advanced=True,
    )
    speed_copies: int | None = param(
        None,
        "Copies of the training speech, played slower and faster as if by other speakers. "
        "Auto: 2 with few speakers.",
        title="Copies at other speeds",
        low=0,
        high=8,
        advanced=True,
    )
    random_state: int | None = param(
        None, "Seeds the random choices.", title="Seed", low=0, advanced=True
    )
