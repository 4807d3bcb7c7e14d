"""A map of the bundled English speech, with a phone for each unit."""

import phonotope
from phonotope_resources import MODELS


def rebuild() -> None:
    MODELS.mkdir(exist_ok=True)
    model = phonotope.train("som", "example:english", params={"shape": (16, 20)})
    model.save(MODELS / "phone-map.npz")
