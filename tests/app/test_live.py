import signal
from itertools import pairwise
from unittest.mock import Mock

import numpy as np
import pytest
import soundfile
from PySide6.QtTest import QTest

import phonotope
from phonotope.audio.files import read_audio
from phonotope.model.listener import listener_for
from phonotope_app.live import teaching
from phonotope_app.live.listening import joined
from phonotope_app.live.live_models import ENCODER_MAP, PHONE_MAP, VOWEL_CHART
from phonotope_app.live.steady_label import MIN_SHOWN_SECONDS, SteadyLabel
from phonotope_resources import EXAMPLES
from tests.helpers import SPEECH, need_whisper
from tests.sound.virtual_mic import signal_server, speaking, with_virtual_mic
from tests.vowel_synthesis import RATE, vowel


def live_tab(user, model=None):
    live = user.chart("Live")
    if model is not None:
        user.choose(live.models, model)
    return live


def test_the_phone_is_readable_and_the_same_at_any_level():
    model, speech = phonotope.load("example:phone-map"), read_audio(SPEECH[0], RATE)
    noise = np.random.default_rng(0).normal(0, 3e-4, len(speech) + 3 * RATE).astype(np.float32)

    def shown(gain):
        listener, steady, analysis, codes = listener_for(model, RATE), SteadyLabel(), None, []
        for block in (gain * (np.pad(speech, (RATE, 2 * RATE)) + noise))[
            : len(noise) // 160 * 160
        ].reshape(-1, 160):
            if (heard := listener.push(block)).analysis:
                analysis = joined(analysis, heard.analysis)
                steady.update(analysis, speaking=heard.speaking)
            codes.append(-1 if steady.code is None else steady.code)
        return np.array(codes)

    loud, quiet = shown(1), shown(0.03)
    changes = np.flatnonzero((np.diff(loud) != 0) & (loud[1:] >= 0))
    assert len(changes) > 6 and loud[:100].max() == loud[-160:].max() == -1
    assert min(b - a for a, b in pairwise(changes)) >= 100 * MIN_SHOWN_SECONDS - 1
    assert np.mean(loud == quiet) > 0.9


@with_virtual_mic
def test_the_trail_follows_speech_until_the_device_fails(user):
    live = live_tab(user, PHONE_MAP)
    assert "“oo”, “oh”, “sh”" in live.answer.detail.text()
    user.press("Listen")
    user.until(lambda: "Listening to the microphone" in live.status.text())
    with speaking(SPEECH[0]):
        user.until(lambda: live.listening.analysis and len(set(live.listening.analysis.units)) > 30)
        user.until(lambda: live.meter.fraction > 0.5 and live.answer.answer.text().isalpha())
    assert live.chart.plot.canvas.overlay
    user.choose(live.models, VOWEL_CHART)
    assert live.listening.on and live.listening.model is live.choices.run.model
    user.until(lambda: live.listening.capture)
    with speaking(SPEECH[0]):
        user.until(lambda: live.listening.last.speaking)
    signal_server(signal.SIGKILL)
    user.until(lambda: "microphone is off" in live.status.text())
    assert "cannot be used" in user.messages
    user.press("Keep take")
    assert soundfile.read(user.workspace.project.takes[0])[0].std() > 0.005


def test_the_typewriter_types_the_phones_in_ipa(user):
    need_whisper("whisper-base")
    assert live_tab(user).choices.title == ENCODER_MAP
    live = live_tab(user, "Phonetic typewriter (bundled)")
    live.start(SPEECH[0].with_name("conf-full.flac"))  # "That conference is full."
    user.until(lambda: live.listening.tape and not live.listening.on)
    user.until(lambda: "kɑnf" in live.typewriter.toPlainText())


def test_the_advice_keeps_its_four_lines_in_presenter_mode(user):
    detail = live_tab(user, PHONE_MAP).answer.detail
    usual = detail.height()
    user.command("Presenter mode")
    user.settle()
    assert detail.height() >= 4 * detail.fontMetrics().lineSpacing() > usual


def test_a_file_goes_through_the_codec_and_the_slider_codes_it_again(user, tmp_path):
    soundfile.write(tmp_path / "a.wav", read_audio(SPEECH[0], RATE, 0, 1.5), RATE)
    live = live_tab(user, "Speech codec (bundled)")
    user.answer(tmp_path / "a.wav")
    user.press("From a file…")
    user.until(lambda: live.listening.decoded and not live.listening.on)
    user.until(lambda: live.listening.worker.job is None and live.decoded.shown.layers)
    before = live.listening.last
    assert f"{before.bit_rate:,.0f} bit/s" in live.codec.rate.text()
    assert not live.codec.monitor.isChecked()
    live.codec.quality.setValue(live.codec.quality.maximum())
    user.until(lambda: live.listening.last.bit_rate > before.bit_rate)
    assert live.listening.last.distortion < before.distortion


def test_a_vowel_moves_to_its_place_on_the_chart(user, tmp_path):
    glide = [(750, 1200, 2600), (300, 2300, 3000), (300, 2300, 3000)]
    samples = np.pad(vowel(120, glide, "man", seconds=1), RATE // 2)
    soundfile.write(tmp_path / "a.wav", samples, RATE, "FLOAT")
    live = live_tab(user, VOWEL_CHART)
    user.until(lambda: live.chart.drawn.title == "Vowel chart")
    live.start(tmp_path / "a.wav")
    user.until(lambda: live.listening.tape and not live.listening.on)
    user.until(lambda: live.listening.worker.job is None)
    assert live.chart.plot.canvas.overlay[-1].points[0] == pytest.approx([2300, 300], rel=0.15)


def test_a_language_is_named_in_full_after_a_reason_for_doubt(user):
    need_whisper("whisper-base")
    live = live_tab(user, "Language identifier (bundled)")
    panel, shown = live.answer, {}
    live.listening.heard.connect(lambda: shown.setdefault(panel.answer.text(), panel.detail.text()))
    live.start(next((EXAMPLES / "languages/it").rglob("*.opus")))
    user.until(lambda: "Italian" in shown and len(live.listening.path) > 1)
    assert "speech" in shown["Unsure"]
    assert live.chart.plot.canvas.overlay and panel.bars.scene.layers


def test_the_language_after_a_long_pause_is_judged_on_its_own():
    need_whisper("whisper-base")
    listener = listener_for(phonotope.load("example:language-id"), RATE)
    for language, seconds in (("fr", 8), ("it", 4)):
        speech = read_audio(min(EXAMPLES.glob(f"languages/{language}/*/*.opus")), RATE, 0, seconds)
        listener.push(np.zeros(4 * RATE, np.float32))
        assert listener.push(speech).analysis.verdict == language


@with_virtual_mic
def test_teaching_adds_a_language_to_those_already_known(user, tmp_path, monkeypatch):
    """A made-up language. tests/benchmarks/sound.py teaches a real one."""
    need_whisper("whisper-base")
    monkeypatch.setattr(teaching, "MIN_SECONDS", 4)
    monkeypatch.setattr(teaching, "MAX_MINUTES", 0.2)
    # Not English: six seconds are too few to tell that from English played backwards.
    backwards = read_audio(min(EXAMPLES.glob("languages/it/*/*.opus")), RATE)[::-1]
    soundfile.write(tmp_path / "new.wav", backwards[: 6 * RATE], RATE)
    live = live_tab(user, "Language identifier (bundled)")
    user.press("Teach a language…")
    dialog = live.teach_dialog
    assert not dialog.record.isEnabled()
    height = dialog.height()
    dialog.teaching.training = Mock(error="A cause that takes several lines. " * 9)
    user.until(lambda: dialog.height() > height)
    dialog.teaching.training = None
    QTest.keyClicks(dialog.name, "Backwards?")
    user.press("Record", dialog)
    with speaking(tmp_path / "new.wav") as voice:
        user.until(lambda: voice.poll() is not None)
    user.until(dialog.train.isEnabled)
    user.press("Train", dialog)
    user.until(
        lambda: dialog.isHidden() or (dialog.teaching.training and dialog.teaching.training.error)
    )
    assert live.choices.run is dialog.teaching.training, user.messages
    assert live.models.currentText() == "Identifier with Backwards?"
    assert user.workspace.layout.tab == "Live"
    model = live.choices.run.model
    assert model.classes == ("cs", "en", "es", "fr", "it", "nl", "ru", "Backwards?")
    files = {"Backwards?": tmp_path / "new.wav", "ru": next(EXAMPLES.glob("languages/ru/*/*.opus"))}
    for language, path in files.items():
        assert model.classes[model.analyse(path).extra["probabilities"].argmax()] == language


def test_the_download_is_offered_and_nothing_is_swapped_in(user, monkeypatch):
    checkpoint = "phonotope_plugins.features.encoders.checkpoints.Checkpoint"
    monkeypatch.setattr(f"{checkpoint}.present", lambda _: False)
    live = user.chart("Live")
    assert live.choices.title == PHONE_MAP
    user.press("Get a better map…")
    assert "openai/whisper-base" in user.messages and live.choices.title == PHONE_MAP
    user.choose(live.models, "Language identifier (bundled)")
    user.press("Listen")
    assert "openai/whisper-base" in user.messages and not live.listening.on
