"""Checks the three searches on 64-bit ARM, and counts the instructions of their inner loops.

    .ci/with-arm -m tests.engine.kernels.on_arm

It runs only the tests that those searches need, because numba takes minutes to compile under
emulation. They compare winners with the plain formula, and check that each quick pass decides
nearly all rows itself. Then the code that they ran must hold the intended instructions.
"""

import os
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path

import pytest

TESTS = (
    "test_lowest_inner_product",  # The float32 scores alone, with no float64 to settle ties.
    "test_hard_inputs",
    "test_the_largest_sums_of_bytes",
    "test_a_few_huge_frames",
    "GroupBounds-17-65",
    "test_huge_columns_need_few_exact_rows",
)
MULTIPLY_ADDS = {"fmla": 4, "sdot": 16, "smlal": 4}
"""In one instruction on a whole register."""


class Passed(list):
    """A pytest plugin that lists the tests which passed, and so were not skipped."""

    def pytest_runtest_logreport(self, report):
        if report.when == "call" and report.passed:
            self.append(report.nodeid)


def inner_loop(kernel, instruction):
    """The instructions, by name, of the kernel's innermost loop that has most of this one."""
    assert kernel.signatures, f"{kernel.__name__} never ran."
    loops = []
    for label, block in re.findall(
        r"^\.?(LBB\w+):\n((?:\t.*\n)+)", kernel.inspect_asm(kernel.signatures[0]), re.MULTILINE
    ):
        if body := re.match(rf"(?s).*\b{label}\n", block):
            # `smlal2` is `smlal` on the upper half of its registers.
            names = re.findall(r"^\t([a-z]\w*)", body[0].replace("smlal2", "smlal"), re.MULTILINE)
            loops.append(Counter(names))
    return max(loops, key=lambda loop: loop[instruction])


def main():
    options = ["-q", "--timeout=900", "-W", "ignore:Unknown config option"]  # pytest-qt is absent.
    passed = Passed()
    if pytest.main([str(Path(__file__).parent), "-k", " or ".join(TESTS), *options], [passed]):
        sys.exit(1)
    for name in TESTS:
        assert any(name in each for each in passed), f"{name} did not run."

    # Only now, because numba reads the name of its cache folder when it is imported.
    from phonotope.numerics.kernels.vector_ir import compiles_to_sdot
    from phonotope.numerics.search import group_search, nearest, screen

    assert compiles_to_sdot("apple-m1", "") and not compiles_to_sdot("cortex-a72", "+neon")
    for kernel, instruction in (
        (nearest._scan, "fmla"),
        (screen.screen, "sdot"),
        (group_search.search_groups, "smlal"),
    ):
        loop = inner_loop(kernel, instruction)
        assert loop[instruction], f"{kernel.__name__} has no loop of {instruction}."
        products = loop[instruction] * MULTIPLY_ADDS[instruction]
        print(
            f"{kernel.__name__}: {products} multiply-adds in {loop.total()} instructions, or "
            f"{products / loop.total():.1f} in each:",
            ", ".join(f"{count} {name}" for name, count in loop.most_common()),
        )


if __name__ == "__main__":
    # numba cannot show the assembly of code that it loaded from its cache.
    with tempfile.TemporaryDirectory() as os.environ["NUMBA_CACHE_DIR"]:
        main()
