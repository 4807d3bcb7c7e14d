"""The lecture's transcriber, with each of its stages, for the lesson that shows them."""

import phonotope
from phonotope_resources import MODELS


def rebuild() -> None:
    params = {"merging": "hmm", "spelling": "off"}
    model = phonotope.train("transcriber", "example:english", preset="lecture", params=params)
    model.save(MODELS / "transcriber.npz", overwrite=True)
