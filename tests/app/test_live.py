import signal

import numpy as np
import pytest
import soundfile

import phonotope
from phonotope.audio.files import read_audio
from phonotope.model.listener import Listener
from phonotope_resources import EXAMPLES
from tests.helpers import SPEECH, need_whisper
from tests.sound.virtual_mic import signal_server, speaking, with_virtual_mic


def test_live_units_are_those_of_the_file():
    model = phonotope.load("example:phone-map")
    listener = Listener(model, 16_000)
    heard = (
        listener.push(block).analysis
        for block in np.array_split(read_audio(SPEECH[0], 16_000), 150)
    )
    units = {
        time: unit
        for each in heard
        if each
        for time, unit in zip(each.times, each.units, strict=True)
    }
    assert list(units.values()) == model.apply(SPEECH[0]).tolist()


@with_virtual_mic
@pytest.mark.parametrize("fault", ["SIGKILL", "SIGSTOP"])
def test_the_trail_follows_speech_beside_a_job_until_the_device_fails(user, fault):
    user.open("example:vowels")
    user.fill("som", epochs=1_000_000)
    user.press("Train")
    user.window.show_tab("Live")
    live = user.tabs.live
    user.press("Listen")
    user.until(lambda: live.listening.tape.count)
    assert "Listening to the microphone" in live.status.text()
    with speaking(SPEECH[0]):
        user.until(lambda: live.listening.analysis and len(set(live.listening.analysis.units)) > 30)
    assert live.chart.plot.canvas.overlay and user.runs.job.active
    signal_server(getattr(signal, fault))
    try:
        user.until(lambda: "microphone is off" in live.status.text())
    finally:
        if fault == "SIGSTOP":
            signal_server(signal.SIGCONT)
    assert "cannot be used" in user.messages
    user.press("Keep take")
    assert soundfile.read(user.workspace.project.takes[0])[0].std() > 0.01


def test_a_file_goes_through_the_codec_and_the_slider_codes_it_again(user):
    live = user.chart("Live")
    user.choose(live.models, "Speech codec (bundled)")
    user.answer(SPEECH[0])
    user.press("From a file…")
    user.until(lambda: not live.listening.on and live.listening.worker.job is None)
    before = live.listening.last
    assert (
        "1,250 bit/s" in live.rate.text()
        and live.decoded.shown.layers
        and not live.monitor.isChecked()
    )
    live.quality.setValue(12)
    user.until(lambda: live.listening.last.bit_rate > before.bit_rate)
    assert live.listening.last.distortion < before.distortion


def test_a_language_is_named_as_it_is_spoken(user):
    need_whisper()
    live = user.chart("Live")
    user.choose(live.models, "Language identifier (bundled)")
    live.start(next((EXAMPLES / "languages/it").rglob("*.opus")))
    user.until(lambda: live.verdict.text() == "it" and len(live.listening.path) > 2)
    assert live.chart.plot.canvas.overlay and live.odds.scene.layers


def test_the_download_is_offered_and_nothing_is_swapped_in(user, monkeypatch):
    checkpoint = "phonotope_plugins.features.encoders.checkpoints.Checkpoint"
    monkeypatch.setattr(f"{checkpoint}.present", lambda _: False)
    live = user.chart("Live")
    user.choose(live.models, "Language identifier (bundled)")
    user.press("Listen")
    assert "openai/whisper-tiny" in user.messages and not live.listening.on
