"""Tables as people save them."""

import numpy as np
import openpyxl
import pytest

import phonotope
from phonotope.data.sources import open_source

CLEAN = "speaker,vowel,f1,f2\n1,NA,310.5,2200\n1,{,720.25,\n2,3',450,1500.5\n2,é,330,2100\n"
VALUES = [[310.5, 2200], [720.25, np.nan], [450, 1500.5], [330, 2100]]
FORMS = {
    "clean": (CLEAN, "utf-8"),
    "semicolons and decimal commas": (CLEAN.replace(",", ";").replace(".", ","), "cp1252"),
    "tabs": (CLEAN.replace(",", "\t").replace("\n", "\r\n"), "utf-16"),
    "byte-order mark": (CLEAN, "utf-8-sig"),
    "title and empty rows": (
        "Vowels of 2020,,,\n\n" + CLEAN.replace("\n2,3", "\n,,,\n\n2,3") + "\n\n",
        "utf-8",
    ),
    "stray spaces": (CLEAN.replace(",", " , "), "utf-8"),
}


def assert_clean(data):
    np.testing.assert_equal(data.X, VALUES)
    assert [data.label.names[code] for code in data.label.codes] == ["NA", "{", "3'", "é"]
    assert (data.feature_names, data.speaker.names) == (("f1", "f2"), ("1", "2"))


@pytest.mark.parametrize("form", FORMS)
def test_text(tmp_path, form):
    (path := tmp_path / "mes données.CSV").write_text(*FORMS[form], newline="")
    assert_clean(open_source([path], {}))


def test_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    rows = [line.split(",") for line in CLEAN.splitlines()]
    for row in [
        ["A title"],
        [],
        rows[0],
        *([int(a), b, float(c), float(d) if d else None] for a, b, c, d in rows[1:]),
    ]:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    assert_clean(open_source([tmp_path / "a.xlsx"], {}))


def test_a_large_table_reads_as_a_small_one_does(tmp_path):
    header, body = FORMS["semicolons and decimal commas"][0].split("\n", 1)
    (tmp_path / "a.csv").write_text(header + "\n" + body * 100_000, "cp1252")
    data = open_source([tmp_path / "a.csv"], {})
    np.testing.assert_equal(data.X, np.tile(VALUES, (100_000, 1)))
    assert set(data.label.names) == {"NA", "{", "3'", "é"}


@pytest.mark.parametrize("date", ["2024-03-15", "15.03.2024", "3/15/24", "45366"])
def test_a_date_is_no_feature(tmp_path, date):
    (tmp_path / "a.csv").write_text(f"Date,x\n{date},1.5\n{date},2\n")
    assert open_source([tmp_path / "a.csv"], {}).X.tolist() == [[1.5], [2]]


def test_a_cell_that_is_no_number_is_named(tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n" + "1.5,2\n" * 30 + "3,4o\n")
    with pytest.raises(phonotope.InputError, match="4o"):
        open_source([tmp_path / "a.csv"], {})


def test_an_array_and_never_a_pickle(tmp_path):
    np.save(tmp_path / "a.npy", VALUES)
    np.testing.assert_equal(open_source([tmp_path / "a.npy"], {}).X, VALUES)
    np.save(tmp_path / "b.npy", np.array([[{}, 1]], dtype=object))
    with pytest.raises(phonotope.InputError):
        open_source([tmp_path / "b.npy"], {})


def test_lvq_pak_data(tmp_path):
    (tmp_path / "a.dat").write_text("2\n# a comment\n1 2 #\nx 4 A weight=2\n5 6 fixed=1,2\n")
    data = open_source([tmp_path / "a.dat"], {})
    np.testing.assert_equal(data.X, [[1, 2], [np.nan, 4], [5, 6]])
    assert (data.label.names, data.label.codes.tolist(), data.scaling) == (
        ("#", "A"),
        [0, 1, -1],
        "none",
    )


def test_a_codebook_s_x_varies_fastest(tmp_path):
    (tmp_path / "a.cod").write_text("1 hexa 3 2 bubble\n" + "".join(f"{at}\n" for at in range(6)))
    model = phonotope.load(tmp_path / "a.cod")
    assert model.lattice.shape == (2, 3) and model.lattice.positions[3, 1] == 0.5
    assert model.predict([[4.2]]).tolist() == [4]


def test_empty_cells_are_left_out_or_said_to_be_filled(tmp_path):
    (tmp_path / "a.csv").write_text(CLEAN, "utf-8")
    mapped, means = (
        phonotope.train(m, tmp_path / "a.csv", params=p)
        for m, p in (("som", {}), ("kmeans", {"n_clusters": 2}))
    )
    assert "left out" in mapped.provenance["notes"][-1] and "mean" in means.provenance["notes"][-1]
    assert np.isfinite(mapped.prototypes).all() and np.isfinite(means.prototypes).all()


def test_too_many_columns_are_refused(tmp_path):
    (tmp_path / "a.csv").write_text(("1," * 30_000 + "1\n") * 3)
    with pytest.raises(phonotope.InputError, match="limit is 20,000"):
        open_source([tmp_path / "a.csv"], {})
