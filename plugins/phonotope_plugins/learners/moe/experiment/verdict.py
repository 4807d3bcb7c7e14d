"""The report's opening: whether the paper's claim holds, and why."""

from statistics import fmean

from phonotope.plugin import Difference, Summary, counted
from phonotope_plugins.learners.moe.experiment.systems import UNSTOPPED_EPOCHS
from phonotope_plugins.learners.moe.experiment.training import NEGLIGIBLE_ACTIVATION, Replication

_CLAIM = (
    "The paper claims that its mixture of experts has a lower mean squared error (MSE) on test "
    "data than a single multilayer perceptron (MLP)."
)
_PAPER_AGAINST_CONSTANT = (
    "The paper's own figures do not support its claim. On TIMIT, a constant answer that ignores "
    "the speech and gives the frequencies of the 39 classes has an MSE of about 0.0237. The "
    "paper's MLP, at 0.0974, is four times worse than that, so it cannot have been trained "
    "properly. The paper's mixture, at 0.0227, is barely better than the constant answer."
)


def mse_text(summary: Summary) -> str:
    """Such as "0.0150 ± 0.0002", with half the width of the 95% interval."""
    if summary.interval is None:
        return f"{summary.value:.4f}"
    return f"{summary.value:.4f} ± {summary.interval[1] - summary.value:.4f}"


def accuracy_text(summary: Summary) -> str:
    """Such as "57.5 ± 0.4%"."""
    if summary.interval is None:
        return f"{summary.value:.1%}"
    margin = max(summary.interval[1] - summary.value, summary.value - summary.interval[0])
    return f"{100 * summary.value:.1f} ± {margin:.1%}"


def verdict(replication: Replication) -> list[str]:
    """The paragraphs of the result, in the paper's own measure first."""
    for system in ("paper 39", "plain mlp", "constant"):
        if replication.error(system):
            cause = replication.error(system)
            return [f"{_CLAIM} That could not be tested here. {cause}", _PAPER_AGAINST_CONSTANT]
    paragraphs = [_claim(replication), _PAPER_AGAINST_CONSTANT, _cause(replication)]
    if not replication.error("default") and not replication.error("mlp"):
        paragraphs.append(_improved_mixture(replication))
    return paragraphs


def _claim(replication: Replication) -> str:
    mixture, mlp, constant = (
        replication.summary(system, "mse") for system in ("paper 39", "plain mlp", "constant")
    )
    difference = replication.difference("paper 39", "plain mlp", "mse")
    if difference.p_value is None:
        finding = "needs more than one seed to be tested"
    elif not difference.significant:
        finding = "is not confirmed, since the two do not differ beyond chance"
    elif difference.mean < 0:
        finding = "replicates"
    else:
        finding = "does not replicate"
    accuracies = [
        accuracy_text(replication.summary(system, "accuracy"))
        for system in ("paper 39", "plain mlp")
    ]
    commonest = replication.summary("constant", "accuracy").value
    return (
        f"{_CLAIM} On this data the claim {finding}. The replicated mixture's MSE is "
        f"{mse_text(mixture)}, the plain MLP's is {mse_text(mlp)}, and the constant answer's is "
        f"{constant.value:.4f}. {_difference_sentence(difference)}Their accuracies are "
        f"{accuracies[0]}, {accuracies[1]} and {commonest:.1%}. Each figure is the mean of "
        f"{counted(len(replication.seeds), 'seed')}, and ± gives its 95% interval."
    )


def _difference_sentence(difference: Difference) -> str:
    if difference.interval is None:
        return ""
    low, high = difference.interval
    numbers = f"{difference.mean:+.4f} (95% interval {low:+.4f} to {high:+.4f})".replace("-", "−")
    return f"The mixture's MSE less the MLP's is {numbers}. "


def _cause(replication: Replication) -> str:
    """What unit variance does to the basis functions, and whether longer training makes up."""
    inactive = fmean(replication.details("paper 39", "inactive"))
    sentences = [
        "The published model gives every basis function unit variance, although the squared "
        "distance between standardised inputs grows with their number. Here there are "
        f"{len(replication.data.feature_names)} inputs, and on {inactive:.0%} of the test rows "
        f"every basis function is below {NEGLIGIBLE_ACTIVATION:g}."
    ]
    if inactive > 0.5:
        sentences.append("On those rows the experts cannot see the input, so only the gate learns.")
    if not replication.error("repaired"):
        repaired = mse_text(replication.summary("repaired", "mse"))
        sentences.append(f"With widths from the data and Adam as optimiser, the MSE is {repaired}.")
    if not replication.error("paper unstopped"):
        epochs = replication.details("paper 39", "epochs")
        if min(epochs) < max(epochs):
            stopped = f"{min(epochs)} to {max(epochs)}"
        else:
            stopped = epochs[0]
        unstopped = mse_text(replication.summary("paper unstopped", "mse"))
        sentences.append(
            f"The paper's stopping rule ends training after {stopped} epochs. Without that rule, "
            f"the MSE after {UNSTOPPED_EPOCHS} epochs is {unstopped}."
        )
    return " ".join(sentences)


def _improved_mixture(replication: Replication) -> str:
    """Against the regularised MLP, which is the fair baseline for a regularised mixture."""
    clauses = []
    for metric, title, text in (("mse", "MSE", mse_text), ("accuracy", "accuracy", accuracy_text)):
        difference = replication.difference("default", "mlp", metric)
        if not difference.significant:
            relation = "not clearly different"
        elif (difference.mean < 0) == (metric == "mse"):
            relation = "better"
        else:
            relation = "worse"
        mixture, mlp = (text(replication.summary(system, metric)) for system in ("default", "mlp"))
        clauses.append(f"its {title} is {relation} ({mixture} against {mlp})")
    mixture_size, mlp_size = (
        fmean(replication.details(system, "parameters")) for system in ("default", "mlp")
    )
    return (
        "The improved mixture is Phonotope's own, and not the paper's model. Compared with the "
        f"regularised MLP, {clauses[0]}, and {clauses[1]}. It has {mixture_size / mlp_size:.1f} "
        "times as many trained parameters."
    )
