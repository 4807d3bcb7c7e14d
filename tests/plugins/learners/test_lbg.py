import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import toeplitz

import phonotope
from phonotope.audio.files import read_audio
from phonotope.audio.linear_prediction import autocorrelation, levinson
from phonotope.data.frontend import Features
from phonotope_plugins.learners.lbg.itakura import lags_of
from tests.helpers import SPEECH, blobs


@given(size=st.integers(1, 40), seed=st.integers(0, 99))
def test_a_centroid_at_zero_grows_to_any_size_with_falling_distortion(size, seed):
    X, _ = blobs(400, seed=seed)
    book = phonotope.create("lbg", n_clusters=size).fit(X - X.mean(axis=0))
    assert len(np.unique(book.prototypes_, axis=0)) == size == book.sizes_[-1]
    assert (np.diff(book.distortions_) < 0).all()


def test_lags_come_back_from_the_predictor():
    frames = np.random.default_rng(0).standard_normal((20, 200)).cumsum(axis=1) * np.hanning(200)
    lags = autocorrelation(frames, 6)
    predictors, errors = levinson(lags)
    np.testing.assert_allclose(lags_of(predictors), lags / errors[:, None], rtol=1e-4)


def test_itakura_saito_equals_the_plain_formula():
    a = Features("lpc", {"order": 10}).build().frames(read_audio(SPEECH[0], 16_000))
    book = phonotope.create(
        "lbg", n_clusters=6, distortion="itakura-saito", tol=0, max_iter=99
    ).fit(a)
    R = np.array([toeplitz(each[:-1]) for each in lags_of(a)])
    gaps = a[:, None].astype(float) - book.prototypes_
    plain, found = np.einsum("nki,nij,nkj->nk", gaps, R, gaps), book.analyse(a)
    np.testing.assert_equal(found.units, plain.argmin(axis=1))
    np.testing.assert_allclose(found.distances**2, plain.min(axis=1), rtol=1e-4)
    np.testing.assert_allclose(book.transform(a) ** 2, plain, rtol=1e-4)
    last = list(book.steps(a))[-1]
    np.testing.assert_equal(last.stage().assign(a).units, found.units)
    own = found.units == 0
    centroid = np.linalg.solve(R[own].sum(axis=0), np.einsum("nij,nj->i", R[own], a[own]))
    np.testing.assert_allclose(book.prototypes_[0], centroid, atol=1e-4)


def test_rows_that_are_no_predictors_are_refused():
    with pytest.raises(phonotope.InputError, match="front end lpc"):
        phonotope.create("lbg", distortion="itakura-saito").fit(blobs()[0])
