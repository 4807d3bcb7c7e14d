import pytest

from phonotope import InputError
from phonotope_plugins.readers.labels import read_audacity


@pytest.mark.parametrize(
    "text",
    [
        '0\t0.25\t"a\n0.25\t1.5\tb, c\n',
        'start;end;label\n0;0,25;"""a"\n0,25;1,5;b, c\n',
        '0,0.25,"""a"\n0.25,1.5,"b, c"\n',
        '"0"\t"0.25"\t"""a"\n"0.25"\t"1.5"\t"b, c"\n',
    ],
)
def test_labels_that_went_through_a_spreadsheet(tmp_path, text):
    (path := tmp_path / "a.txt").write_text(text)
    tier = read_audacity(path, 16_000)["labels"]
    assert (tier.ends.tolist(), tier.labels) == ([0.25, 1.5], ('"a', "b, c"))


@pytest.mark.parametrize("start", ["n/a", "#DIV/0!", "about 0"])
def test_a_spoilt_first_line_is_not_taken_for_a_title(tmp_path, start):
    (path := tmp_path / "a.txt").write_text(f"{start}\t0.25\ta\n0.25\t1.5\tb\n")
    with pytest.raises(InputError, match="Line 1"):
        read_audacity(path, 16_000)


def test_a_transcript_has_no_labels(tmp_path):
    (path := tmp_path / "a.txt").write_text("1,000,000 people said so\n")
    assert read_audacity(path, 16_000) == {}
