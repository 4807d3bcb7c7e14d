"""A map of English speech, with a phone for each unit, for any microphone and level."""

from dataclasses import replace

import numpy as np

import phonotope
from phonotope.data.sources import open_dataset
from phonotope.evaluation.training_record import remember
from phonotope.model.model import Model
from phonotope_resources import MODELS


def rebuild() -> None:
    MODELS.mkdir(exist_ok=True)
    params = {"shape": (16, 20)}
    model = phonotope.train("som", "example:english-augmented", params=params, holdout=0)
    with_originals(model).save(MODELS / "phone-map.npz", overwrite=True)


def with_originals(model: Model) -> Model:
    """It learned from altered copies of example:english, which must not pass for new data."""
    originals = open_dataset(["example:english"], {})
    every = np.arange(len(originals))
    keys = remember(originals, every, every)[1]["trained"]
    trained = np.union1d(model.training_record["trained"], keys)
    return replace(model, training_record={**model.training_record, "trained": trained})
