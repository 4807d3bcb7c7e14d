import json
import os
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from phonotope.base.atomic import replacing
from phonotope.errors import InputError
from phonotope.model import archive as model_archive
from phonotope.model.loading import read_model
from phonotope.results import Provenance
from tests.engine.store.helpers import assert_same_model, small_run

MODEL = small_run().model


@pytest.fixture
def path(tmp_path):
    MODEL.save(tmp_path / "model.npz")
    return tmp_path / "model.npz"


def rewritten(path, arrays=(), **header):
    with np.load(path) as archive:
        members = dict(archive)
    members["header"] = json.dumps(json.loads(str(members["header"])) | header)
    np.savez(path, **members | dict(arrays))


def test_a_model_comes_back(path):
    assert_same_model(read_model(path), MODEL)


FAULTS = {
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:500]),
    "is not a Phonotope model": lambda path: path.write_text("1,2,3"),
    "not a Phonotope model": lambda path: np.savez(path, X=np.eye(2)),
    "newer Phonotope": lambda path: rewritten(path, version=4),
    "damaged: .*classes": lambda path: rewritten(path, classes="abc"),
    "damaged: .*allow_pickle": lambda path: rewritten(path, {"1/x": np.array([{}])}),
    "damaged: .*prototypes": lambda path: rewritten(path, {"1/prototypes": np.ones((6, 5))}),
    "damaged: .*labels": lambda path: rewritten(path, {"1/labels": np.arange(6)}),
    "damaged: .*scale": lambda path: rewritten(path, {"0/scale": np.full(2, np.nan)}),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_faulty_model_is_refused_and_never_overwritten(path, cause):
    FAULTS[cause](path)
    before = path.read_bytes()
    with pytest.raises(InputError, match=cause):
        read_model(path)
    with pytest.raises(InputError, match="not overwritten"):
        MODEL.save(path)
    assert path.read_bytes() == before


def test_a_changed_byte_is_harmless_or_refused(path):
    whole = path.read_bytes()

    @given(st.integers(0, len(whole) - 1), st.integers(1, 255))
    def check(index, change):
        path.write_bytes(whole[:index] + bytes([whole[index] ^ change]) + whole[index + 1 :])
        try:
            assert_same_model(read_model(path), MODEL)
        except InputError as error:
            assert path.name in str(error)

    check()


def test_the_unpacked_size_is_limited(path, monkeypatch):
    monkeypatch.setattr(model_archive, "MAX_BYTES", 1000)
    with pytest.raises(InputError, match="the limit for a model"):
        read_model(path)


def test_a_model_does_not_name_the_folders_of_its_data(path, tmp_path):
    data = tmp_path / "patients" / "vowels"
    spec = MODEL.origin.spec | {"paths": [str(data)], "start": r"C:\patients\first.npz"}
    notes = [f"a.wav was left out: {data / 'a.wav'} is empty."]
    replace(MODEL, origin=Provenance(spec=spec, notes=tuple(notes))).save(path)
    known = read_model(path).provenance
    assert (known["spec"]["paths"], known["spec"]["start"]) == (["vowels"], "first.npz")
    assert "patients" not in json.dumps(known)


@pytest.mark.skipif(os.name == "nt", reason="Windows lets only administrators make links")
def test_replacing_keeps_a_link_and_the_permissions(tmp_path):
    (real := tmp_path / "real").touch(mode=0o600)
    (link := tmp_path / "link").symlink_to(real)
    mode = real.stat().st_mode
    with replacing(link) as temporary:
        temporary.write_text("new")
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode) == (True, "new", mode)
