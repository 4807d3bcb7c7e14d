"""The script that sets up a clone and starts the program."""

import os
import signal
import subprocess
import sys

import pytest

from tests.helpers import ROOT

CHILD = """
import time
try:
    print("started", flush=True)
    time.sleep(60)
except KeyboardInterrupt:
    time.sleep(0.5)  # Longer than subprocess waits before it kills a child.
    print("saved")
"""


@pytest.mark.skipif(os.name == "nt", reason="it sends a signal to a process group")
def test_ctrl_c_leaves_the_program_time_to_save():
    script = (
        "import run, signal, sys; signal.signal(signal.SIGINT, signal.default_int_handler); "
        f"run.PYTHON = sys.executable; run.hand_over(['-c', {CHILD!r}])"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script], cwd=ROOT, stdout=subprocess.PIPE, start_new_session=True
    ) as process:
        assert process.stdout.readline() == b"started\n"
        os.killpg(process.pid, signal.SIGINT)
        assert (process.stdout.read(), process.wait()) == (b"saved\n", 0)
