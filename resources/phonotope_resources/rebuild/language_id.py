"""An identifier of English, Spanish, French, Italian and Russian, from one voice each."""

import phonotope
from phonotope_resources import MODELS
from phonotope_resources.rebuild.prompts import prompt_folders


def rebuild() -> None:
    with prompt_folders() as folder:
        model = phonotope.train("language-id", folder, params={"minutes": 40}, holdout=0)
    model.save(MODELS / "language-id.npz")
