import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from phonotope import InputError
from phonotope.numerics.kernels.sums import unit_sums
from phonotope.numerics.kernels.vector_ir import FEATURES
from phonotope.numerics.search import int8
from phonotope.numerics.search import nearest as search
from phonotope.numerics.search.nearest import lowest, nearest
from phonotope.numerics.search.neighbours import k_nearest


def plain_distances(X, prototypes):
    return np.column_stack(
        [np.nansum((X - each) ** 2, axis=1) for each in prototypes.astype(float)]
    )


def assert_plain(X, prototypes):
    plain = plain_distances(X, prototypes)
    order = plain.argsort(axis=1, kind="stable")
    ranked = np.sort(plain, axis=1)
    for runner_up in (False, True):
        found = nearest(X, prototypes, runner_up=runner_up)
        np.testing.assert_array_equal(found.units, order[:, 0])
        np.testing.assert_allclose(found.distances, ranked[:, 0], rtol=1e-5)
        if len(prototypes) > 1:
            assert (found.margins <= ranked[:, 1] * (1 + 1e-5)).all()
    np.testing.assert_array_equal(found.runner_up, order[:, min(1, len(prototypes) - 1)])


@given(
    rows=st.one_of(st.integers(1, 300), st.integers(1024, 1100)),
    columns=st.sampled_from([1, 2, 7, 16, 17, 39, 130, 351]),
    count=st.integers(1, 200),
    offset=st.sampled_from([0, 1e4]),
    scale=st.sampled_from([1e-6, 1, 1e6]),
    seed=st.integers(0, 99),
)
def test_equals_the_plain_formula(rows, columns, count, offset, scale, seed):
    rng = np.random.default_rng(seed)
    widths = scale * rng.lognormal(size=columns)
    X = (offset * scale + widths * rng.normal(size=(rows, columns))).astype(np.float32)
    prototypes = (offset * scale + widths * rng.normal(size=(count, columns))).astype(np.float32)
    assert_plain(X, prototypes)


@pytest.mark.parametrize(
    "kind", ["plain", "far clusters", "outliers", "crowded", "ties", "missing"]
)
def test_hard_inputs_equal_the_plain_formula(kind):
    rng = np.random.default_rng(0)
    X, prototypes = (rng.normal(size=(n, 39)).astype(np.float32) for n in (3000, 150))
    if kind == "far clusters":
        X[::2] += 10_000
        prototypes[::2] += 10_000
    elif kind == "outliers":
        X[::50] *= 1e6
        prototypes[3] *= 1e5
    elif kind == "crowded":
        prototypes *= 1e-3
    elif kind == "ties":
        X, prototypes = np.round(X), np.round(prototypes[[*range(75), *range(75)]])
    elif kind == "missing":
        X[rng.random(X.shape) < 0.005] = np.nan
    assert_plain(X, prototypes)


@pytest.mark.parametrize("columns", [39, 64, 130, 384])
def test_the_largest_sums_of_bytes_do_not_overflow(columns):
    rng = np.random.default_rng(columns)
    signs = rng.choice([-1, 1], (60, columns))
    sparse = signs * (rng.random(signs.shape) < 0.1)
    for half in (signs, sparse, signs * (np.arange(columns) % 4 < 2)):
        prototypes = np.vstack([half, -half]).astype(np.float32)
        X = prototypes[rng.integers(120, size=1100)] * rng.uniform(0.5, 2, (1100, 1))
        assert_plain((X + rng.normal(0, 0.01, X.shape)).astype(np.float32), prototypes)


@pytest.mark.skipif(not int8.AVAILABLE, reason="no 8-bit dot products")
def test_a_few_huge_frames_leave_the_byte_pass_able_to_decide_the_rest(monkeypatch):
    X = np.random.default_rng(0).normal(size=(3000, 64)).astype(np.float32)
    X[::40, 5] += np.linspace(5, 500, 75)
    assert_plain(X, X[:200] * 0.9)
    undecided = []
    monkeypatch.setattr(search, "_search", lambda X, rows, left, *_: undecided.extend(left))
    nearest(X, X[:200] * 0.9)
    assert len(undecided) < 0.05 * len(X)


def test_chosen_rows_and_no_rows():
    X = np.random.default_rng(0).normal(size=(500, 20)).astype(np.float32)
    rows = np.array([499, 3, 3, 70])
    np.testing.assert_array_equal(nearest(X, X[:9], rows=rows).units, nearest(X, X[:9]).units[rows])
    assert len(nearest(X[:0], X[:9]).units) == len(nearest(X, X[:9], rows=rows[:0]).units) == 0


def test_other_columns_are_refused():
    with pytest.raises(InputError, match="3 columns"):
        nearest(np.zeros((2, 4)), np.zeros((2, 3)))


def test_lowest_inner_product():
    rng = np.random.default_rng(0)
    X, weights, bias = rng.normal(size=(200, 30)), rng.normal(size=(70, 30)), rng.normal(size=70)
    units, scores = lowest(X, weights, bias)
    np.testing.assert_array_equal(units, (X @ weights.T + bias).argmin(axis=1))
    np.testing.assert_allclose(scores, (X @ weights.T + bias).min(axis=1), rtol=1e-4)


@given(
    stored=st.integers(1, 200),
    columns=st.sampled_from([1, 5, 39]),
    k=st.integers(1, 9),
    offset=st.sampled_from([0, 1000]),
)
def test_k_nearest_ranks_as_the_plain_formula_with_ties_to_the_first(stored, columns, k, offset):
    rng = np.random.default_rng(stored)
    X, rows = (offset + rng.integers(-4, 5, (n, columns)).astype(np.float32) for n in (70, stored))
    plain = plain_distances(X, rows)
    found, distances = k_nearest(X, rows, k)
    np.testing.assert_array_equal(found, plain.argsort(axis=1, kind="stable")[:, :k])
    np.testing.assert_array_equal(distances, np.sort(plain, axis=1)[:, :k])


def test_sums_leave_out_missing_values():
    X = np.array([[1, np.nan], [3, 4], [5, 6]], dtype=np.float32)
    sums, counts = unit_sums(X, np.array([0, 0, 2]), 3)
    assert sums.tolist() == [[4, 4], [0, 0], [5, 6]]
    assert counts.tolist() == [[2, 1], [0, 0], [1, 1]]


@pytest.mark.parametrize(
    "settings",
    [
        {"NUMBA_ENABLE_AVX": "0"},
        {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma"},
    ],
    ids=["no-avx", "avx2"],
)
def test_correct_when_compiled_for_a_lesser_processor(settings):
    if "NUMBA_CPU_FEATURES" in settings and "+avx2" not in FEATURES:
        pytest.skip("this processor lacks those instructions")
    run(
        "from tests.engine.kernels.test_search "
        "import test_hard_inputs_equal_the_plain_formula as t;"
        "t('far clusters'); t('missing');"
        "from tests.engine.kernels.test_cell_sums "
        "import CASES, test_winners_and_sums_stay_true_as_the_prototypes_move as t;"
        "[t(*case, 'huge columns') for case in CASES]",
        settings,
    )


@pytest.mark.parametrize("writable", [True, False])
def test_kernels_run_where_neither_the_install_nor_the_home_can_be_written(tmp_path, writable):
    # A file in a folder's stead cannot be written to even by the superuser.
    (blocked := tmp_path / "__pycache__").touch()
    (tmp_path / "doubling.py").write_text(
        "from phonotope.numerics.kernels.compiler import kernel\n"
        "@kernel\ndef double(x): return 2 * x\n"
    )
    home = tmp_path / "home" if writable else blocked
    settings = {"HOME": blocked, "XDG_CACHE_HOME": blocked, "PHONOTOPE_HOME": home}
    run(
        f"import sys; sys.path.append({str(tmp_path)!r});"
        "from doubling import double; assert double(2) == 4",
        {name: str(path) for name, path in settings.items()} | {"NUMBA_CACHE_DIR": ""},
    )
    assert bool(list(tmp_path.glob("home/cache/numba/*/*.nbc"))) == writable


def run(code, settings):
    done = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | settings, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


def test_a_kernel_is_read_from_the_cache_without_setting_up_the_compiler(tmp_path):
    """One that hashes text needs further symbols, which numba must still find."""
    (tmp_path / "counting.py").write_text(
        "import numpy as np\n"
        "from phonotope.numerics.kernels.compiler import kernel\n"
        "@kernel\ndef ones(count): return np.ones(count)\n"
        "@kernel\ndef distinct(first, second): return len({first: 1, second: 1})\n"
    )
    start = f"import sys; sys.path.append({str(tmp_path)!r}); from counting import *;"
    run(start + "ones(2); distinct('a', 'b')", {})
    run(
        start + "assert ones(2).sum() == 2 and 'scipy.linalg' not in sys.modules;"
        "assert distinct('a', 'a') == 1 and distinct.stats.cache_hits",
        {},
    )


def test_a_deferring_process_uses_an_optional_kernel_once_another_has_compiled_it(tmp_path):
    (tmp_path / "doubling.py").write_text(
        "from phonotope.numerics.kernels.compiler import kernel\n"
        "@kernel\ndef double(x): return 2 * x\n"
    )
    start = (
        f"import sys; sys.path.append({str(tmp_path)!r}); from doubling import double;"
        "from phonotope.numerics.kernels.optional import defer_compiling, is_worth_calling;"
        "assert is_worth_calling(double, 1); defer_compiling(True);"
    )
    run(
        start + "assert is_worth_calling(double, 1e12) > is_worth_calling(double, 1); double(2)", {}
    )
    run(start + "assert is_worth_calling(double, 1)", {})
