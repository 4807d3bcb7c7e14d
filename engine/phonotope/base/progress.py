"""The progress bar of commands, scripts and notebooks."""

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from phonotope.base.arrays import Report

_LAYOUT = "{desc} {percentage:3.0f}%|{bar}| {remaining} left"
_QUIET_SECONDS = 0.5
"""Work that ends sooner shows no bar, which in a notebook would leave an empty line behind."""


@contextmanager
def progress() -> Iterator["Report"]:
    """A bar on standard error, in a terminal or a notebook. It starts again with each phase."""
    in_notebook = "ipykernel" in sys.modules
    is_watched = in_notebook or (sys.stderr is not None and sys.stderr.isatty())
    began = time.monotonic()
    bar: Any = None

    def report(fraction: float, text: str) -> None:
        nonlocal bar
        if not is_watched or time.monotonic() - began < _QUIET_SECONDS:
            return
        if bar is None:
            from tqdm import tqdm

            bar = tqdm(total=1, desc=text, bar_format=_LAYOUT, leave=False, miniters=0)
            open_bars.enter_context(bar)
        fraction = min(1.0, max(0.0, fraction))
        if fraction < bar.n:
            bar.reset()
        bar.set_description_str(text, refresh=False)
        bar.update(fraction - bar.n)

    with ExitStack() as open_bars:
        yield report
