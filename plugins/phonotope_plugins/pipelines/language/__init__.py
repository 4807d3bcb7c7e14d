"""Spoken language identification from the bigrams of VQ tokens."""

from typing import Literal

from phonotope.plugin import Method, Preset, StageKind
from phonotope.plugin.params import param, parameters


@parameters
class LanguageParams:
    n_clusters: int = param(256, "Codewords, and so kinds of token.", low=2, high=1024)
    clip: float = param(4.5, "Seconds of speech in a training document.", low=0.5, high=120)
    n_components: int = param(50, "Dimensions of the concept space.", low=2, high=500)
    classifier: Literal["mean", "knn", "ann"] = param(
        "mean", "Similarity to each language's mean, the nearest documents, or a perceptron."
    )
    minutes: float = param(10.0, "Speech drawn from each language.", low=0.1, high=120)
    perturb: bool = param(True, "Vary the voice, microphone, room and noise of that speech.")
    discriminant: bool = param(
        True, "Stretch frames and concepts along what parts the languages.", advanced=True
    )
    threshold: float = param(
        0.66,
        "Unsure below this cosine to the language's mean, at ten seconds of speech.",
        low=0,
        high=1,
        advanced=True,
    )
    random_state: int | None = param(None, "The seed.", low=0, advanced=True)


PLUGINS = (
    Method(
        name="language-id",
        title="Language identification",
        summary="Tokenises speech, and tells languages apart by their bigrams of tokens.",
        target=f"{__name__}.pipeline:LanguageID",
        declaration=LanguageParams,
        supervised=True,
        pipeline=True,
        features="whisper",
        feature_settings={"window": 5.0},
        presets={
            "lecture": Preset(
                "45 ms LPC cepstra, 64 codes and 30 s clips. It learns voices more than languages.",
                {"n_clusters": 64, "clip": 30, "perturb": False, "discriminant": False}
                | {"minutes": 120, "threshold": 0},
                features="lpcc",
                feature_settings={"frame_ms": 45},
            )
        },
    ),
    StageKind(
        name="language", target=f"{__name__}.stage:run", hooks={"score": f"{__name__}.stage:score"}
    ),
)
