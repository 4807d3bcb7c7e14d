"""A codec trained on the telephone prompts of five languages."""

import phonotope
from phonotope_resources import MODELS
from phonotope_resources.rebuild.prompts import prompt_folders


def rebuild() -> None:
    with prompt_folders() as folder:
        phonotope.train("codec", folder, params={"minutes": 60}).save(MODELS / "codec.npz")
