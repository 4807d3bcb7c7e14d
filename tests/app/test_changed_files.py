"""Files that are renamed, edited or moved while their project is open."""

from phonotope_app.labelling.labelling import relabel
from tests.helpers import small_corpus


def test_work_outlasts_renamed_edited_and_moved_files(windows, tmp_path):
    user = windows()
    data = user.workspace.data
    user.open(folder := small_corpus(tmp_path / "speech", 1, 3))
    user.train("kmeans", n_clusters=2)
    first, second, _ = data.corpus.recordings
    for text in ("one", "two"):
        relabel(data, "answer", "by-ear", [(first.name, 0.1, 0.2)], text)
    relabel(data, "answer", "words", [(second.name, 0.1, 0.2)], "mine")
    user.workspace.document.save(path := tmp_path / "work.phonotope")
    user.settle()

    for file in list(first.path.parent.glob(f"{first.path.stem}.*")):
        file.rename(file.with_stem("renamed"))
    second.path.with_suffix(".wrd").write_text(f"0 {int(second.seconds * 16_000)} praat\n")
    user.command("Read again")
    user.settle()
    renamed = first.path.with_stem("renamed")
    assert data.find(renamed).tiers["by-ear"].labels == ("two",)
    assert f"{first.name} has gone" in user.chart("Rows").summary.text()
    assert f"{first.name} has gone" in user.chart("Codebook").scene.caption
    assert "mine" in data.find(second.path).tiers["words"].labels
    user.press("Use the files' labels")
    assert data.find(second.path).tiers["words"].labels == ("praat",)
    for title in ("discard edits", "answer", "answer"):
        user.command(f"Undo {title}")
    assert data.find(renamed).tiers["by-ear"].labels == ("one",)

    user.workspace.document.save(path)
    user.settle()
    user.window.shut()
    (user := windows()).open(path)
    assert "has changed" not in user.messages

    folder.rename(moved := tmp_path / "moved")
    user.command("Read again")
    user.settle()
    user.answer(moved)
    user.press("Relink…")
    user.settle()
    tiers = user.workspace.data.find(moved / renamed.relative_to(folder)).tiers
    assert tiers["by-ear"].labels == ("one",) and "differs" not in user.messages
