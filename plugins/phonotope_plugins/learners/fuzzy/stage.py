"""A codebook that also gives each row a membership in every cluster."""

from phonotope.plugin import Analysis, Graph, Stage, require_complete, run_codebook
from phonotope_plugins.learners.fuzzy.memberships import memberships


def run(stage: Stage, analysis: Analysis) -> None:
    require_complete(analysis.rows)
    run_codebook(stage, analysis)
    if analysis.wants_memberships:
        centres = stage.arrays["prototypes"].astype("float32")
        analysis.memberships = memberships(analysis.rows, centres, stage.settings["m"])


def onnx(stage: Stage, graph: Graph) -> None:
    logs = graph.op("Log", graph.op("Add", graph.nearest(stage.arrays["prototypes"]), 1e-30))
    scores = graph.op("Mul", logs, 1 / (1.0 - stage.settings["m"]))
    graph.outputs["memberships"] = graph.op("Softmax", scores, axis=1)
