"""A map of English speech, with a phone for each unit, for any microphone and level."""

import phonotope
from phonotope_resources import MODELS


def rebuild() -> None:
    MODELS.mkdir(exist_ok=True)
    params = {"shape": (16, 20)}
    model = phonotope.train("som", "example:english-augmented", params=params, holdout=0)
    model.save(MODELS / "phone-map.npz", overwrite=True)
