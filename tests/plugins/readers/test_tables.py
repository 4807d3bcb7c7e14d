"""Tables as people save them."""

import subprocess
import sys

import numpy as np
import openpyxl
import pytest
import scipy.io

import phonotope
from phonotope.data.rows.excerpts import examples
from phonotope.data.sources import open_source
from tests.plugins.readers.samples import lines, opened, write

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


ROWS = [(300 + 10 * row, 2000.5 - row, "aiu"[row % 3]) for row in range(9)]
ARFF = "% vowels\n@RELATION v\n@attribute 'F 1' REAL\n"
ARFF += "@attribute F2 numeric\n@attribute v {a,i,u}\n@DATA\n"
OTHER_FORMATS = {
    "a.data": lines(ROWS, ","),
    "a.Table": "F1\tF2\tvowel\n" + lines(ROWS, "\t"),
    "praat.Table": 'File type = "ooTextFile"\nObject class = "Table"\n3 "F1" "F2" "vowel" 9\n'
    + "".join(f'3 "{a}" "{b}" "{c}"\n' for a, b, c in ROWS),
    "a.arff": ARFF + lines(((a, b, f"'{c}'") for a, b, c in ROWS), ", "),
    "sparse.arff": ARFF + "".join(f"{{0 {a}, 1 {b}, 2 {c}}}\n" for a, b, c in ROWS),
    "numbered.dat": "Vowels\n\nRemark: zero, unmeasured.\n\n 1  2  3\n" + lines(ROWS),
    "prose.dat": "Measured by hand.\n" + lines(ROWS),
}


def assert_rows(data):
    assert data.X.tolist() == [list(row[:2]) for row in ROWS]
    assert data.label.texts().tolist() == [row[2] for row in ROWS]


@pytest.mark.parametrize("name", OTHER_FORMATS)
def test_other_text_formats(tmp_path, name):
    (tmp_path / name).write_text(OTHER_FORMATS[name], "utf-16", newline="\r\n")
    data = opened(tmp_path / name)
    assert_rows(data)
    assert "Measured" not in data.feature_names and "Remark:" not in data.feature_names


@pytest.mark.parametrize("transposed", [False, True])
def test_a_matlab_file(tmp_path, transposed):
    X, labels = np.array([row[:2] for row in ROWS]), np.array([row[2] for row in ROWS], object)
    scipy.io.savemat(tmp_path / "a.mat", {"X": X.T if transposed else X, "y": labels})
    assert_rows(opened(tmp_path / "a.mat"))


def test_a_batch_of_one_is_a_sequence(tmp_path):
    np.save(tmp_path / "a.npy", np.ones((1, 200, 39)))
    assert opened(tmp_path / "a.npy").X.shape == (200, 39)


@pytest.mark.parametrize("repeats", [1, 60_000])
@pytest.mark.parametrize(
    ("header", "body", "lines_of_rows"),
    [
        ("token,x,y\n", "t1,,\nt2,1.5,2\n\n,,\nt3,NA,NA\nt4,3,4\nt5,,\n", [2, 3, 6, 7, 8]),
        ("x,y\n", ",\n1.5,2\n\n\nNA,NA\n3.00000,4.00000\n,\n", [2, 3, 6, 7, 8]),
    ],
)
def test_rows_without_values_keep_their_place(tmp_path, header, body, lines_of_rows, repeats):
    data = opened(write(tmp_path / "a.csv", header + body * repeats))
    expected = [np.nan, 1.5, np.nan, 3, np.nan]
    np.testing.assert_equal(data.X[:, 0], np.tile(expected, repeats))
    np.testing.assert_equal(data.line, np.add.outer(7 * np.arange(repeats), lines_of_rows).ravel())


def test_stacked_tables_know_each_row_s_file_and_columns(tmp_path):
    data = opened(*(write(tmp_path / f"{x}.csv", f"item,x\n{x}1,1\n{x}2,2\n") for x in "ab"))
    assert data.file.texts().tolist() == ["a.csv", "a.csv", "b.csv", "b.csv"]
    assert data.columns["item"].texts().tolist() == ["a1", "a2", "b1", "b2"]


@pytest.mark.parametrize("rows", [1, 30, 100_000])
def test_large_values_keep_their_digits(tmp_path, rows):
    values = 1.7e9 + 0.25 * (1 + np.arange(rows) % 7)
    assert opened(write(tmp_path / "a.csv", "x\n" + lines(zip(values)))).X[:, 0].tolist() == [
        *values
    ]
    assert opened(write(tmp_path / "b.csv", "x\n310.1\n720.7\n")).X.dtype == np.float32


@pytest.mark.parametrize("names", ["start,end", "Start (s),End (s)", "tmin,tmax", "onset,offset"])
def test_the_times_of_a_token_are_not_features(tmp_path, names):
    data = opened(write(tmp_path / "a.csv", f"{names},F1\n0.1,0.25,300\n0.5,0.75,700\n"))
    assert data.feature_names == ("F1",) and list(data.columns) == names.split(",")


@pytest.mark.parametrize("name", ["s1/a.wav", "s1/a", "C:\\old\\s1\\a.wav"])
def test_a_table_that_names_recordings_plays_its_rows(tmp_path, name):
    sound = write(tmp_path / "sounds/s1/a.wav")
    text = f"file,start_ms,end_ms,F1\n{name},500,750,300\ngone.wav,0,100,500\n{name},,,700\n"
    (excerpt,) = examples(opened(write(tmp_path / "a.csv", text)), np.arange(3))
    assert excerpt.recording.path == sound
    assert (excerpt.start, excerpt.end) == pytest.approx((0.5, 0.75), abs=0.03)
    elsewhere = write(tmp_path / "tables/a.csv", text)
    assert "audio_folder" in opened(elsewhere).notes[-1]
    assert examples(opened(elsewhere, audio_folder=str(tmp_path)), np.arange(3))


@pytest.mark.parametrize("cell", ["#DIV/0!", "310 Hz", "about 310"])
def test_a_damaged_first_row_is_named_and_not_dropped(tmp_path, cell):
    path = write(tmp_path / "a.csv", f"F1,F2,vowel\n{cell},2000,a\n" + lines(ROWS, ","))
    with pytest.raises(phonotope.InputError, match="line 2"):
        opened(path)


def test_rows_of_units_and_totals_are_left_out_and_named(tmp_path):
    body = lines(((f"t{index}", *row) for index, row in enumerate(ROWS)), ",")
    data = opened(write(tmp_path / "a.csv", f"token,F1,F2,vowel\n,Hz,Hz,\n{body}Total,1,2,\n"))
    assert_rows(data)
    assert "line 12" in data.notes[0] and "Line 2" in data.notes[1]


@pytest.mark.skipif(sys.platform != "linux", reason="the cap is Linux's RLIMIT_AS")
def test_a_table_too_large_for_a_memory_cap_is_refused(tmp_path):
    path = write(tmp_path / "a.csv", "x,y,class\n" + "1.5,2.25,a\n" * 5_000_000)
    script = f"""
import psutil, polars
from phonotope import InputError
from phonotope.data.sources import open_source
process = psutil.Process()
process.rlimit(psutil.RLIMIT_AS, 2 * (process.memory_info().vms + 400_000_000,))
try:
    open_source([{str(path)!r}], {{}})
except InputError as error:
    print(error)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "GB of memory" in done.stdout, done.stderr


@pytest.mark.parametrize("repeats", [1, 20_000])
def test_a_repeated_header_and_a_footnote_are_left_out_at_any_size(tmp_path, repeats):
    part = "token,F1,F2,vowel\n" + lines(((f"t{row[0]}", *row) for row in ROWS), ",")
    data = opened(write(tmp_path / "a.csv", part * repeats + "Measured by hand,,,\n"))
    assert data.X.tolist() == [list(row[:2]) for row in ROWS] * repeats
    assert f"line {10 * repeats + 1} on" in data.notes[0]


@pytest.mark.parametrize(
    ("header", "row", "features"),
    [
        (
            "vowel,stress,F1,F2,B1,t,beg,end,nFormants",
            "a,1,9{0}0,1500,127,{0}.5,{0},9,5",
            "F1 F2 B1",
        ),
        ("f1,f2,max_formant,time,label,dur", "9{0}0,1485,5488,0.{0},a,0.1", "f1 f2 dur"),
        ("F1@20%,F2@20%,meanF0,age,vowel", "9{0}0,1485,120,31.5,a", "F1@20% F2@20% meanF0"),
        ("f1,f2,height,class", "0.{0},1.5,2.5,a", "f1 f2 height"),
    ],
)
def test_beside_formants_only_measurements_are_features(tmp_path, header, row, features):
    path = write(tmp_path / "a.csv", "\n".join([header, *map(row.format, range(4))]))
    assert opened(path).feature_names == tuple(features.split())
