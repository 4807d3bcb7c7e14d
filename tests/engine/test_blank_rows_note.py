"""The note on rows without values counts only those that the run would have used."""

from tests.helpers import cli


def test_blank_rows_are_counted_after_the_filters(tmp_path):
    rows = [f"{at},{at % 7},{'ab'[at % 2]}" for at in range(40)]
    table = tmp_path / "table.csv"
    table.write_text("\n".join(["x,y,class", *rows, ",,a", ",,b", ",,b"]))
    result = cli("train", "kmeans", table, "--where", "class=a", "-o", tmp_path / "model.npz")
    assert "were not used: 1." in str(result)
