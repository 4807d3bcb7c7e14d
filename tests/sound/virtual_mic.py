"""Real PortAudio without hardware: a private sound server whose output loops back to its input."""

import functools
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SCRIPT = ROOT / "tests" / "with-virtual-mic"
_INSIDE = "PHONOTOPE_TEST_OWNS_SERVER"


def with_virtual_mic(test):
    """Runs the test again, alone, under a server of its own. Use cheap fixtures."""

    @functools.wraps(test)
    def rerun(*args, **kwargs):
        if _INSIDE in os.environ:
            return test(*args, **kwargs)
        if not shutil.which("pulseaudio"):
            pytest.skip("The virtual microphone needs PulseAudio")
        name = os.environ["PYTEST_CURRENT_TEST"].rpartition(" ")[0]
        plain = {k: v for k, v in os.environ.items() if not k.startswith("PYTEST_XDIST")}
        done = subprocess.run(
            [SCRIPT, sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", name],
            cwd=ROOT,
            env=plain | {_INSIDE: "1"},
            capture_output=True,
            text=True,
        )
        if done.returncode or "1 passed" not in done.stdout:
            pytest.fail(done.stdout + done.stderr, pytrace=False)
        return None

    return rerun


def signal_server(number):
    """SIGKILL unplugs the test's own device; SIGSTOP freezes it and SIGCONT thaws it."""
    assert _INSIDE in os.environ
    os.kill(int(os.environ["VIRTUAL_MIC_PID"]), number)


@contextmanager
def speaking(path):
    """Plays a sound file into the microphone. Call `wait()` on what it gives to hear it out."""
    assert _INSIDE in os.environ
    with subprocess.Popen(["paplay", "--latency-msec=50", path]) as process:
        try:
            yield process
        finally:
            process.kill()
