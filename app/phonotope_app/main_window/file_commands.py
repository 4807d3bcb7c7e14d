"""The commands that need a file dialog or the clipboard."""

from functools import partial

from phonotope.experiments import reproduce
from phonotope_app.main_window.files import Files
from phonotope_app.state.commands import add_example_actions
from phonotope_app.state.workspace import Workspace


def add_file_actions(workspace: Workspace, files: Files) -> None:
    add = workspace.actions.section("File", "open")
    add(
        "file.new",
        "New project",
        files.new,
        "Close this project, and begin an empty one",
        "Ctrl+N",
        "file-outline",
    )
    add(
        "file.open",
        "Open files…",
        files.open_files,
        "Recordings, a table, a model or a project",
        "Ctrl+O",
        "file-document-outline",
    )
    add(
        "file.open_folder",
        "Open a folder…",
        files.open_folder,
        "Add a folder of recordings, with their labels and speakers",
        "Ctrl+Shift+O",
        "folder-open-outline",
    )
    add_example_actions(workspace)
    add = workspace.actions.section("File", "save")
    add(
        "file.save",
        "Save",
        files.save,
        "Save the project with its runs and results",
        "Ctrl+S",
        "content-save-outline",
    )
    add(
        "file.save_as",
        "Save as…",
        partial(files.save, elsewhere=True),
        "Save the project under another name",
        "Ctrl+Shift+S",
    )
    add = workspace.actions.section("File/Export", "save", enabled=lambda: workspace.model)
    add(
        "export.model",
        "Export the model…",
        files.export_model,
        "For Python, MATLAB, ONNX, SOM_PAK or a spreadsheet",
        "Ctrl+E",
        "export-variant",
    )
    add(
        "export.table",
        "Export a table…",
        files.export_table,
        "The table in front, the model's answers or units for every row, or the features",
        icon="table-arrow-right",
        enabled=lambda: workspace.data.current or files.has_answers,
    )
    # The search finds these two, which open the same dialog with that kind of table chosen.
    add = workspace.actions.section("", "")
    add(
        "export.answers",
        "Export the answers…",
        partial(files.export_table, "Answers"),
        "Every row with its label and unit, as a table; or units as JSON Lines, "
        "or as .km and .tsv for fairseq",
        enabled=lambda: files.has_answers,
    )
    add(
        "export.features",
        "Export the features…",
        partial(files.export_table, "Features"),
        "The dataset's rows with their labels and features, as a tidy CSV",
        enabled=lambda: workspace.data.current,
    )


def add_dataset_and_run_actions(workspace: Workspace, files: Files) -> None:
    data, runs = workspace.data, workspace.runs
    add = workspace.actions.section("Data", "read")
    add(
        "data.extend",
        "Add a folder to the dataset…",
        files.extend_dataset,
        "Treat the recordings of another folder as part of this dataset",
        icon="folder-plus-outline",
        enabled=lambda: data.corpus,
    )
    add = workspace.actions.section(
        "Run/Copy as code", "edit", enabled=lambda: runs.current and runs.current.spec.paths
    )
    add(
        "run.python",
        "Copy as Python",
        partial(files.copy, reproduce.as_python),
        "A script that repeats this run exactly",
        icon="language-python",
    )
    add(
        "run.command",
        "Copy as command",
        partial(files.copy, reproduce.as_command),
        "A shell command that repeats this run exactly",
        icon="console",
    )
