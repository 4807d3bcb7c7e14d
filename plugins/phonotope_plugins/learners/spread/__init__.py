"""Labels every frame from a few labelled spans."""

from phonotope.plugin import Method, StageKind, param, parameters


@parameters
class SpreadParams:
    max_iter: int = param(
        3,
        "How often the space is learned again from the provisional labels of all rows.",
        title="Iterations",
        low=0,
        high=50,
    )


PLUGINS = (
    Method(
        name="spread",
        title="Label spreading",
        short_title="Spread",
        group="Classifiers",
        summary="Labels every frame from a few labelled spans, using the unlabelled frames too.",
        target=f"{__name__}.learner:Spread",
        declaration=SpreadParams,
        supervised=True,
        semi_supervised=True,
    ),
    StageKind(
        name="exemplars",
        target=f"{__name__}.stage:run",
        hooks={"onnx": f"{__name__}.stage:onnx"},
    ),
)
