"""The systems of the replication, each with one name and one colour throughout the report."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from phonotope.plugin import palette


class System(NamedTuple):
    name: str
    method: str
    preset: str | None
    params: Mapping[str, Any]


EXPERT_COUNTS = (39, 45, 60)
UNSTOPPED_EPOCHS = 100

_REPAIRS = {"width": None, "optimiser": "adam", "learning_rate": 0.02, "max_iter": None}
_UNSTOPPED = {"tol": 0, "max_iter": UNSTOPPED_EPOCHS}

SYSTEMS = {
    "plain mlp": System("Plain MLP", "mlp", "paper", {}),
    "paper 39": System("Replicated mixture", "moe", "paper", {}),
    "default": System("Improved mixture", "moe", None, {}),
    "repaired": System("Repaired mixture", "moe", "paper", _REPAIRS),
    "mlp": System("Regularised MLP", "mlp", None, {}),
    "paper mlp gate": System("Replicated mixture, MLP gate", "moe", "paper", {"gate": "mlp"}),
    "paper unstopped": System("Replicated mixture, not stopped", "moe", "paper", _UNSTOPPED),
    "paper 45": System("Replicated mixture, 45 experts", "moe", "paper", {"n_experts": 45}),
    "paper 60": System("Replicated mixture, 60 experts", "moe", "paper", {"n_experts": 60}),
    "mlp-mixture": System("MLP mixture", "mlp-mixture", "paper", {}),
    "constant": System("Constant answer", "commonest", None, {}),
}
"""By their keys in the JSON output."""

COLOURS = dict(zip(SYSTEMS, palette.SERIES, strict=False)) | {"constant": palette.GREY}
