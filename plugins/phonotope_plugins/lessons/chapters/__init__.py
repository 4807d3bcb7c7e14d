"""The texts and controls of the lessons."""

from typing import Any

WINNER = r"c = \arg\min_k\, \Vert x - m_k \Vert"


def table_run(method: str, example: str, **params: Any) -> dict[str, Any]:
    """On all rows of an example, unscaled, so that a formula's numbers are those on the axes."""
    run = {"method": method, "paths": [f"example:{example}"], "params": params}
    return run | {"scaling": "none", "holdout": 0}


def speech_run(method: str, **params: Any) -> dict[str, Any]:
    """On so few frames of the English speech that training takes a moment."""
    run = {"method": method, "paths": ["example:english"], "params": params}
    return run | {"max_rows": 5000, "holdout": 0.2}
