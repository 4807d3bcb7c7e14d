"""Any change to a file gives a result or a plain error."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import phonotope
from phonotope.base.readers import reader_for
from phonotope.data.sources import open_source
from tests.plugins.readers.samples import ELAN, LABEL_FILES
from tests.plugins.readers.test_speech import GRID
from tests.plugins.readers.test_tables import CLEAN, OTHER_FORMATS

SAMPLES = {
    ".TextGrid": GRID,
    ".phn": "0 3200 h#\n3200 6400 ix\n",
    ".lab": "signal a\nnfields 1\n#\n0.1 121 a\n0.3 121 b\n",
    ".LAB": "0 1000000 sil\n1000000 3000000 a\n",
    ".txt": "0.1\t0.5\tone\n\\\t100\t200\n0.5\t0.9\ttwo\n",
    ".eaf": ELAN,
    ".mlf": LABEL_FILES["mlf"][1],
    ".ctm": LABEL_FILES["ctm"][1],
    ".TXT": LABEL_FILES["elan text in two formats"][1],
    ".arff": OTHER_FORMATS["sparse.arff"],
    ".Table": OTHER_FORMATS["praat.Table"],
    ".csv": CLEAN,
    ".dat": "2\n1 2 a\nx 4 b weight=2\n",
    ".cod": "1 hexa 2 2 bubble\n1 a\n2\n3 b\n4\n",
}
PIECES = [
    b"",
    b"\n",
    b'"',
    b",",
    b";",
    b" ",
    b"\t",
    b"-",
    b"9" * 400,
    b"1e999",
    b"nan",
    b"\0",
    b"\xff\xfe",
    b"#",
    b"x",
    "²".encode(),
    b"\r",
]
EDITS = st.lists(
    st.tuples(
        st.integers(0, 2000), st.integers(0, 12), st.sampled_from(PIECES) | st.binary(max_size=4)
    ),
    min_size=1,
    max_size=5,
)


@pytest.mark.parametrize("suffix", SAMPLES)
@settings(max_examples=150)
@given(edits=EDITS)
def test_a_result_or_a_plain_error(tmp_path_factory, suffix, edits):
    content = bytearray(SAMPLES[suffix].encode())
    for index, length, piece in edits:
        index %= len(content) + 1
        content[index : index + length] = piece
    (path := tmp_path_factory.getbasetemp() / f"fuzzed{suffix}").write_bytes(content)
    try:
        if suffix == ".cod":
            assert np.isfinite(phonotope.load(path).prototypes).all()
        elif suffix in (".csv", ".dat", ".arff", ".Table"):
            assert not np.isinf(open_source([path], {}).X).any()
        else:
            tiers = reader_for(path, "labels", "labels").load()(path, 16_000)
            assert all(np.isfinite(tier.ends - tier.starts).all() for tier in tiers.values())
    except phonotope.InputError as error:
        assert path.name in str(error)
