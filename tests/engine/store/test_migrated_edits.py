"""Format version 2 kept edited tiers whole. They become changes, and export without damage."""

import hashlib
from contextlib import closing

import pytest

from phonotope.store.project import Project, save_project
from tests.engine.store.test_project import rewritten
from tests.helpers import cli, refusal
from tests.plugins.readers.samples import AIUA, ELAN, opened, textgrid, write

DIALOGUE = textgrid(
    {
        "Ann - phones": [(0, 0.5, "\\sw"), (0.5, 1, "i"), (1, 1.5, ""), (1.5, 2, "")],
        "Bo - phones": [(0, 1, ""), (1, 1.5, "u"), (1.5, 2, "a ")],
        "tones": [(0.3, "")],
    }
)


def version_2_project(tmp_path, name, old, new):
    """A project on the folder `corpus`, in which the label `old` of a tier was changed to `new`."""
    (recording,) = opened(tmp_path / "corpus").recordings
    tier = recording.tiers[name]
    content = tier.starts.tobytes() + tier.ends.tobytes() + repr(tier.labels).encode()
    edited = [(start, end, new if label == old else label) for start, end, label in tier.spans()]
    layer = {
        "tier": name,
        "origin": "edit",
        "recordings": {"a": edited},
        "version": 1,
        "anchors": {"a": (recording.fingerprint[:12], hashlib.sha256(content).hexdigest()[:12])},
    }

    def to_version_2(manifest):
        manifest.update(version=2, shared={"layer": layer})
        manifest["datasets"][0]["annotations"] = ["layer"]

    with closing(Project()) as project:
        project.datasets.append(project.new_dataset([str(tmp_path / "corpus")]))
        save_project(project, path := tmp_path / "old.phonotope")
    rewritten(path, to_version_2)
    return path


@pytest.mark.parametrize(
    ("file_name", "content", "name", "old", "spelling"),
    [
        ("a.TextGrid", DIALOGUE, "phones", "u", '"{}"'),
        ("a.TextGrid", DIALOGUE, "Ann - phones", "i", '"{}"'),
        ("a.eaf", ELAN, "gloss", "cat", ">{}<"),
        ("a.eaf", ELAN, "words", "two", ">{}<"),
    ],
    ids=["joined", "speaker", "child", "parent"],
)
def test_only_the_edited_label_differs(tmp_path, file_name, content, name, old, spelling):
    write(tmp_path / "corpus/a.wav")
    path = write(tmp_path / "corpus" / file_name, content)
    project = version_2_project(tmp_path, name, old, "ŋ")
    kind = {".eaf": "elan", ".TextGrid": "textgrid"}[path.suffix]
    cli("export-labels", project, "-o", path.parent, "--format", kind, "--overwrite")
    assert path.read_text("utf-8") == content.replace(spelling.format(old), spelling.format("ŋ"))


def test_the_user_chooses_if_the_file_has_changed_since(tmp_path):
    write(tmp_path / "corpus/a.wav")
    path = write(tmp_path / "corpus/a.TextGrid", textgrid({"phones": AIUA}))
    project = version_2_project(tmp_path, "phones", "i", "e")
    write(path, textgrid({"phones": AIUA}).replace('"u"', '"o"'))
    assert "--keep" in refusal("export-labels", project, "-o", path.parent, "--overwrite")
