"""Whole words, recognised by dynamic time warping against learned templates."""

from phonotope.plugin import Chart, Method, Scaling, StageKind, param, parameters


@parameters
class DTWParams:
    prototypes_per_class: int = param(
        2, "Templates learned for each word.", title="Templates for each class", low=1, high=64
    )
    epochs: int = param(
        4,
        "Passes of GLVQ, which moves the averaged templates apart.",
        title="Discriminative training",
        unit="epochs",
        low=0,
        high=1000,
    )
    mean_removal: float = param(
        0.5,
        "The fraction of each word's mean frame that is subtracted. That mean holds the voice and "
        "the microphone, but in a short word also its vowel.",
        title="Mean removal",
        low=0,
        high=1,
        advanced=True,
    )
    rejection: float | None = param(
        None,
        "A sound is “none of these” if its DTW distance exceeds by more than this the distance of "
        "its frames in any order; on a pretrained encoder, if its DTW distance exceeds this. Lower "
        "rejects more, and 2 nothing. Auto: 0.03, or 0.62 on an encoder.",
        title="Rejection threshold",
        low=-1,
        high=2,
        advanced=True,
    )
    time_steps: int | None = param(
        None,
        "A row is this many frames side by side. Auto: the parts of a word; in a table, 1.",
        title="Frames in a row",
        low=1,
        high=256,
        advanced=True,
    )
    random_state: int | None = param(
        None, "Seeds the random choices.", title="Seed", low=0, advanced=True
    )

    def default_scaling(self) -> Scaling:
        """A feature must have one scale at every time step, so the learner sets it itself."""
        return "none"


PLUGINS = (
    Method(
        name="dtw",
        title="Word templates (DTW)",
        short_title="DTW",
        group="Classifiers",
        summary="Learns a few templates for each word, and matches them by dynamic time warping.",
        target=f"{__name__}.learner:DTW",
        declaration=DTWParams,
        supervised=True,
        pool="parts:32",
    ),
    StageKind(
        name="templates", target=f"{__name__}.stage:run", hooks={"onnx": f"{__name__}.stage:onnx"}
    ),
    Chart(
        name="templates",
        title="Templates",
        summary="The learned templates of each word.",
        target=f"{__name__}.chart:templates",
        needs=("templates", "template_labels", "frame_mean", "frame_scale"),
        priority=50,
        live_priority=50,
        subject="Words",
    ),
)
