"""Exports the current dataset's labels, and asks before any of the user's files change."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from phonotope.data.corpus.settling import conflicts_in, withheld_note
from phonotope.jobs.control import JobControl
from phonotope.jobs.job import Job
from phonotope.results import counted, first_names
from phonotope.store.records import ProjectDataset
from phonotope_app.state.workspace import Workspace


@dataclass(frozen=True)
class ExportOutcome:
    """What an export did, or why it wrote nothing."""

    has_lost_work: bool = False
    has_conflicts: bool = False
    question: str = ""
    """To be answered with yes before the user's files change."""
    written: int = 0
    changed_dataset: bool = False
    """Whether the dataset will read any of the files that were written."""
    note: str = ""


def export_labels(
    workspace: Workspace, folder: Path, suffix: str, ask: Callable[[str], bool]
) -> None:
    """Write a label file for each recording into `folder`, in the format of `suffix`.

    `ask` puts a question to the user, and returns whether the answer is yes.
    """
    dataset = workspace.data.current
    if dataset is None:
        return

    def start(agreed: str = "") -> None:
        job = Job("Exporting the labels", _export, dataset, folder, suffix, agreed)
        workspace.run_job(job, finish)

    def finish(outcome: ExportOutcome) -> None:
        assert dataset is not None
        if outcome.has_lost_work:
            workspace.data.read_again(dataset)
            workspace.messages.confirm("Nothing was exported. Answer the question below first.")
        elif outcome.has_conflicts:
            workspace.data.choose(dataset)
            workspace.stale_edits.resolve_conflicts(start)
            workspace.messages.confirm("The export goes on when you have chosen.")
        elif outcome.question:
            if ask(outcome.question):
                start(outcome.question)
        else:
            _announce(workspace, dataset, folder, outcome)

    start()


def _announce(
    workspace: Workspace, dataset: ProjectDataset, folder: Path, outcome: ExportOutcome
) -> None:
    text = f"Saved {counted(outcome.written, 'label file')} in {folder}."
    if not outcome.written:
        text = f"The label files in {folder} needed no change."
    if outcome.changed_dataset and dataset in workspace.data.every:
        # The files now hold the edits, so the project need not keep them.
        workspace.data.read_again(dataset)
        workspace.data.when_open(workspace.document.edited)
    if outcome.note:
        workspace.messages.say("label export", f"{text} {outcome.note}")
    else:
        workspace.messages.confirm(text)


def _export(
    control: JobControl, dataset: ProjectDataset, folder: Path, suffix: str, agreed: str
) -> ExportOutcome:
    """The job that exports, or returns what the user must settle first.

    It reads the label files again, since another program may have changed them. `agreed` is the
    question to which the user has said yes; if the files now call for another, that is asked.
    """
    from phonotope.data.corpus.overlay import annotated
    from phonotope.data.sources import open_corpus
    from phonotope.store.tier_export import plan_export, write_export

    files = open_corpus(dataset.paths, dataset.options, report=control.report)
    dataset.settle(files)
    if dataset.lost_work(files):
        return ExportOutcome(has_lost_work=True)
    annotations = dataset.annotations
    corpus = annotated(files, annotations)
    if conflicts_in(corpus):
        return ExportOutcome(has_conflicts=True)
    plan = plan_export(corpus, folder, suffix, control.report)
    question = _question([file.target.name for file in plan.updated], plan.losses)
    if question and question != agreed:
        return ExportOutcome(question=question)
    write_export(plan, overwrite=plan.needs_consent, report=control.report)
    within_corpus = folder.resolve().is_relative_to(corpus.root.resolve())
    in_place = any(file.target == file.source for file in plan.to_write)
    changed_dataset = in_place or (within_corpus and bool(plan.to_write))
    note = f"{plan.note} {withheld_note(annotations, files)}".strip()
    return ExportOutcome(written=len(plan.to_write), changed_dataset=changed_dataset, note=note)


def _question(updated: list[str], replaced: list[str]) -> str:
    sentences = []
    if updated:
        sentences.append(
            f"Your changes will be made in {counted(len(updated), 'label file')} of this dataset: "
            f"{first_names(updated)}. All else stays as it is."
        )
    if replaced:
        sentences.append(
            f"Other labels will be replaced, and lost, in {counted(len(replaced), 'file')}: "
            f"{first_names(replaced)}."
        )
    if sentences:
        return " ".join([*sentences, "Go on?"])
    return ""
