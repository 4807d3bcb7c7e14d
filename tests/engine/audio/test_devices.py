import itertools
import os
import signal
import sys
import time

import numpy as np
import pytest
import soundfile

from phonotope.audio.capture import Capture, Microphone, PacedFile
from phonotope.audio.device import Device, SoundError, microphones
from phonotope.audio.playback import Player
from phonotope.store.project import Project
from phonotope.store.takes import TakeWriter
from tests.sound.virtual_mic import signal_server, with_virtual_mic


def tone(hertz, seconds, rate):
    return (0.4 * np.sin(2 * np.pi * hertz * np.arange(seconds * rate) / rate)).astype(np.float32)


def until(condition):
    while not condition():
        time.sleep(0.01)


@pytest.fixture
def project():
    project = Project()
    yield project
    project.close()


@pytest.fixture
def player():
    player = Player()
    yield player
    player.close()


@with_virtual_mic
def test_what_is_played_is_recorded(project, player):
    assert microphones() == ["default"]
    capture = Capture(Microphone("default"), lambda rate: TakeWriter(project, rate))
    until(lambda: capture.seconds > 0.1)
    playback = player.play(np.array_split(tone(440, 0.5, 16000), 7), 16000)
    playback.wait()
    heard = capture.seconds
    until(lambda: capture.seconds > heard + 0.3)
    capture.stop()
    capture.wait()
    assert (playback.error, capture.error) == ("", "")
    assert playback.seconds == pytest.approx(0.5, abs=0.01)

    take, rate = soundfile.read(project.takes[0])
    assert rate == capture.source.rate != 16000
    np.testing.assert_allclose(take, capture.read(), atol=1 / 32768)
    assert np.abs(np.fft.rfft(take)).argmax() * rate / len(take) == pytest.approx(440, abs=3)
    assert np.sum(take**2) / rate == pytest.approx(0.5 * 0.4**2 / 2, rel=0.15)

    missing = Capture(Microphone("A headset"))
    missing.wait()
    assert "A headset is not connected" in missing.error


@pytest.mark.parametrize("fault", ["SIGKILL", "SIGSTOP"])
@with_virtual_mic
def test_a_device_that_dies_or_freezes_is_noticed_and_the_take_kept(project, player, fault):
    capture = Capture(Microphone(), lambda rate: TakeWriter(project, rate))
    playback = player.play((tone(440, 1, 8000) for _ in range(600)), 8000)
    until(lambda: capture.has_sound and playback.seconds > 0.2)
    signal_server(getattr(signal, fault))
    capture.wait()
    playback.wait()
    assert "microphone cannot be used" in capture.error
    assert "sound output cannot be used" in playback.error
    assert soundfile.info(project.takes[0]).duration == pytest.approx(capture.seconds)
    if fault == "SIGSTOP":
        signal_server(signal.SIGCONT)
        assert microphones() == ["default"]


@pytest.mark.skipif(sys.platform != "linux", reason="It hides the devices from ALSA")
def test_with_no_device_the_cause_is_named(tmp_path, monkeypatch, project, player):
    monkeypatch.setenv("PULSE_SERVER", f"unix:{tmp_path}/none")
    if microphones():
        pytest.skip("This machine has a sound card")
    capture = Capture(Microphone(), lambda rate: TakeWriter(project, rate))
    playback = player.play([tone(440, 0.1, 8000)], 8000)
    capture.wait()
    playback.wait()
    assert capture.error == "The microphone cannot be used: none was found."
    assert playback.error == "The sound output cannot be used: none was found."
    assert project.takes == []


FAKE_SOUNDDEVICE = """
import os, threading, time
from pathlib import Path
from types import SimpleNamespace
import numpy as np

HERE = Path(__file__).parent
default = SimpleNamespace(device={"input": 0, "output": 0}, hostapi=0)
class PortAudioError(Exception): pass
def _terminate(): pass
def _initialize():
    global output
    output = (HERE / "connected").read_text()
def query_devices(device=None, kind=None):
    about = dict(name="stereo", index=0, hostapi=0, default_samplerate=8000)
    about |= dict(max_input_channels=2, max_output_channels=2)
    return about if kind else [about]
class RawOutputStream:
    latency = 0.01
    def __init__(self, **settings): vars(self).update(settings)
    def start(self):
        with (HERE / "opened").open("a") as log: print(os.getpid(), output, file=log)
    def write(self, samples): pass
    stop = close = __enter__ = lambda self: None
    def __exit__(self, *error): pass
class RawInputStream(RawOutputStream):
    def start(self): threading.Thread(target=self.run, daemon=True).start()
    def run(self):
        left = 0.4 * np.sin(np.arange(80) * np.pi / 4, dtype="f4")
        block = np.column_stack([left, -left]) if self.channels == 2 else 0 * left
        while not time.sleep(0.005):
            self.callback(block.tobytes(), 80, None, SimpleNamespace(input_overflow=False))
_initialize()
"""


@pytest.fixture
def fake_hardware(tmp_path, monkeypatch):
    """Hardware that the loopback cannot imitate. Like PortAudio, it lists devices as it starts."""
    (tmp_path / "sounddevice.py").write_text(FAKE_SOUNDDEVICE)
    (tmp_path / "connected").write_text("loudspeaker")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    return tmp_path


def test_one_process_plays_everything_and_finds_new_headphones(fake_hardware, player):
    player.play([tone(440, 0.1, 8000)], 8000).wait()
    (fake_hardware / "connected").write_text("headphones")
    endless = player.play(itertools.repeat(tone(440, 0.1, 8000)), 8000)
    until(lambda: endless.seconds)
    last = player.play([tone(440, 0.1, 8000)], 8000)
    last.wait()
    opened = [line.split() for line in (fake_hardware / "opened").read_text().splitlines()]
    assert [output for _, output in opened] == ["loudspeaker", "headphones", "headphones"]
    assert len({process for process, _ in opened}) == 1
    assert (endless.running, endless.error, last.error) == (False, "", "")
    until(lambda: last.seconds == pytest.approx(0.1))


def test_an_inverted_channel_does_not_cancel_the_other(fake_hardware):
    capture = Capture(Microphone())
    until(lambda: capture.seconds > 0.1)
    capture.stop()
    capture.wait()
    assert capture.read()[:80].max() == pytest.approx(0.4)


@with_virtual_mic
def test_a_muted_microphone_is_noticed_and_leaves_no_take(project):
    capture = Capture(Microphone(), lambda rate: TakeWriter(project, rate))
    until(lambda: capture.seconds > 1.2)
    assert capture.muted and not capture.has_sound
    capture.stop()
    capture.wait()
    assert project.embedded_files() == {}


SLOW_TO_START = """
import time
from pathlib import Path
Path(__file__).with_name("starting").touch()
time.sleep(0.3)
Path(__file__).with_name("started").touch()
"""


@pytest.mark.skipif(os.name == "nt", reason="Only JACK on Linux is harmed")
def test_the_process_is_not_ended_while_portaudio_starts(fake_hardware):
    (fake_hardware / "sounddevice.py").write_text(SLOW_TO_START + FAKE_SOUNDDEVICE)
    device = Device("microphone")
    device.request(do="capture", device=None)
    until((fake_hardware / "starting").exists)
    device.close()
    assert (fake_hardware / "started").exists() and not device.alive


def test_without_portaudio_the_cause_is_named(tmp_path, monkeypatch):
    (tmp_path / "sounddevice.py").write_text("raise OSError('PortAudio library not found')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.raises(SoundError, match="PortAudio library is not installed"):
        microphones()


def test_a_file_stands_in_for_the_microphone(tmp_path):
    samples = tone(300, 0.205, 8000)
    soundfile.write(tmp_path / "a.wav", samples, 8000, "FLOAT")
    capture = Capture(PacedFile(tmp_path / "a.wav"))
    capture.wait()
    assert capture.error == ""
    np.testing.assert_array_equal(capture.read(), samples)

    (tmp_path / "b.wav").write_text("not sound")
    capture = Capture(PacedFile(tmp_path / "b.wav"))
    capture.wait()
    assert "b.wav" in capture.error
