"""Spoken language identification from the bigrams of VQ tokens."""

from typing import Literal

from phonotope.plugin import Method, Preset, StageKind, param, parameters


@parameters
class LanguageParams:
    n_clusters: int = param(
        256, "Codewords, and so kinds of token.", title="Codebook size", low=2, high=1024
    )
    clip: float = param(
        4.5,
        "Speech in one training document.",
        title="Document length",
        unit="s",
        low=0.5,
        high=120,
        advanced=True,
    )
    n_components: int = param(
        50, "Dimensions of the concept space.", title="Concepts", low=2, high=500, advanced=True
    )
    classifier: Literal["mean", "knn", "ann"] = param(
        "mean",
        "Similarity to each language's mean, the nearest documents, or a perceptron.",
        title="Classifier",
    )
    minutes: float = param(
        5.0,
        "Speech drawn from each language.",
        title="Speech per language",
        unit="min",
        low=0.1,
        high=120,
        advanced=True,
    )
    perturb: bool = param(
        True,
        "Vary the voice, microphone, room and noise of that speech.",
        title="Vary the speech",
        advanced=True,
    )
    discriminant: bool = param(
        True,
        "Apply linear discriminant analysis to the frames and to the documents.",
        title="Use LDA",
        advanced=True,
    )
    context_weight: float = param(
        0.75,
        "The part of the evidence that comes from a projection learned from Whisper's language "
        "detection. It needs block 6 of whisper-base. 0 leaves it out.",
        title="Weight of the context",
        low=0,
        high=1,
        advanced=True,
    )
    threshold: float = param(
        0.66,
        "The cosine of the frame tokens to a language's mean at which they favour neither it nor "
        "another, unknown language, at ten seconds of speech. Raise it for more “unsure” answers.",
        title="Least similarity",
        low=0,
        high=1,
        advanced=True,
    )
    random_state: int | None = param(
        None, "Seeds the random choices.", title="Seed", low=0, advanced=True
    )


PLUGINS = (
    Method(
        name="language-id",
        title="Language identification",
        short_title="Language ID",
        group="Speech systems",
        summary="Tokenises speech, and tells languages apart by their bigrams of tokens.",
        target=f"{__name__}.pipeline:LanguageID",
        declaration=LanguageParams,
        supervised=True,
        pipeline=True,
        features="whisper-base",
        feature_settings={"block": 6, "window": 5.0},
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
