"""What the wheel says of its licences."""

import email
import re
import zipfile

from hatchling.build import build_wheel

from tests.helpers import ROOT


def test_the_wheel_names_and_holds_every_licence_in_the_credits(tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    with zipfile.ZipFile(tmp_path / build_wheel(str(tmp_path))) as wheel:
        (path,) = (name for name in wheel.namelist() if name.endswith(".dist-info/METADATA"))
        expression = email.message_from_bytes(wheel.read(path))["License-Expression"]
        shipped = [name.rpartition("/")[2] for name in wheel.namelist() if "/licenses/" in name]
    assert {"LICENSE", "CREDITS.md", "LICENCE-armelle", "cmudict-LICENSE.txt"} <= set(shipped)
    text = (ROOT / "resources/phonotope_resources/CREDITS.md").read_text("utf-8")
    credited = set(re.findall(r"(?:CC BY(?:-SA)?|GPL|Apache) \d", text))
    assert len(credited) >= 5
    for name in credited:
        identifier = name.replace(" ", "-") + ".0"
        assert identifier in expression and f"{identifier}.txt" in shipped
