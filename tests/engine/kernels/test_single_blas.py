"""`single_blas` limits every BLAS that is loaded, in whatever order they were imported."""

import subprocess
import sys

SCRIPT = """
import sys, numpy, threadpoolctl
from phonotope.numerics.kernels.threads import single_blas

with single_blas():
    assert "scipy.linalg" not in sys.modules
import scipy.linalg
with threadpoolctl.threadpool_limits(2), single_blas():
    pools = threadpoolctl.threadpool_info()
    print(max((pool["num_threads"] for pool in pools if pool["user_api"] == "blas"), default=1))
"""


def test_scipy_is_limited_though_it_was_imported_after_the_first_use():
    assert subprocess.check_output([sys.executable, "-c", SCRIPT], text=True).strip() == "1"
