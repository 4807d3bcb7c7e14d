"""The two phone maps and the transcriber, which must work on the voice of anyone.

One perceptron on Whisper's frames serves a map and the transcriber. The transcriber then labels the
voices that have no usable transcript, and a second perceptron learns from all voices on MFCCs.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from phonotope.audio import augmentation
from phonotope.audio.files import read_audio
from phonotope.base.arrays import Floats, Ints, sample_evenly
from phonotope.base.version import __version__
from phonotope.data.corpus.recordings import Tier
from phonotope.data.frontend import Features, FrontEnd
from phonotope.data.rows.normalisation import Normaliser, moments
from phonotope.data.rows.settings import RowSettings
from phonotope.data.sources import open_corpus, open_dataset
from phonotope.evaluation.training_record import remember
from phonotope.model import stages
from phonotope.model.model import Model
from phonotope.model.stage import Answer, Stage
from phonotope.numerics.descent import Adam
from phonotope.numerics.network import GatedMixture, Network, softmax
from phonotope.results import Provenance
from phonotope.spec import RunSpec
from phonotope_resources import MODELS
from phonotope_resources.rebuild import phone_speech, voices
from phonotope_resources.rebuild.debian import speech_files
from phonotope_resources.rebuild.english import RATE
from phonotope_resources.rebuild.phone_layout import LATTICE, PHONES, phone_map
from phonotope_resources.rebuild.phone_speech import SILENCE, Sound

ENCODER = Features("whisper-base")
SHORT_WINDOWS = Features("whisper-base", {"window": 1.3, "margin": 0.1})
"""As short as those of Live. Half of the training sessions are encoded in them."""
CEPSTRA = Features("mfcc-context", {"context": 7, "deltas": 0})

_FOREIGN_MINUTES = {"es": 2, "fr": 4, "it": 7, "ru": 4}
_ADAPTATION_ROWS = 1000
"""The map on MFCCs trusts a speaker's own statistics fully after ten seconds."""
_HMM_SETTINGS = {"weight": 0.5, "bonus": 2.0, "prior": 0.0}
_BATCH = 512
_POINTS_OF_A_PHONE = 1500

Voices = dict[str, list[Sound]]


@dataclass(frozen=True, eq=False)
class Perceptron:
    """A trained network, with the standardised (n, d) float16 rows that it learned from."""

    scaler: Stage
    network: Network
    rows: Floats
    phones: Ints


def rebuild() -> None:
    rng = np.random.default_rng(0)
    english = {
        folder.name: [
            Sound(read_audio(path, RATE), voices.spoken_phones(path))
            for path in sorted(folder.glob("*.wav"))
        ]
        for folder in sorted(voices.labelled_voices().iterdir())
    }
    # The aligner's dictionary is American, so it mislabels the British voice.
    unlabelled = {"british": [sound.samples for sound in english.pop(voices.BRITISH_VOICE)]}
    unlabelled |= {language: _prompts(language) for language in _FOREIGN_MINUTES}
    transcriber = save_encoder_models(encoded_examples(english, rng), english, rng)
    others = {
        name: [Sound(one, transcriber.analyse(one, rate=RATE).tiers["phones"]) for one in sounds]
        for name, sounds in unlabelled.items()
    }
    save_cepstral_map(english, others, rng)


def _prompts(language: str) -> list[Floats]:
    prompts: list[Floats] = []
    for path in speech_files(f"asterisk-core-sounds-{language}-g722"):
        samples = read_audio(path, RATE)
        if 2 <= len(samples) / RATE <= 8:
            prompts.append(samples)
        if sum(map(len, prompts)) > 60 * RATE * _FOREIGN_MINUTES[language]:
            break
    return prompts


def _sessions(
    english: Voices, others: Voices, passes: int, rng: np.random.Generator
) -> Iterator[tuple[Sound, bool]]:
    """Each session as the microphone hears it, and whether it holds sentences."""
    sentences = [sound for sounds in english.values() for sound in sounds]
    for _ in range(passes):
        for sounds in (*english.values(), *others.values()):
            for session in phone_speech.sentence_sessions(sounds, rng):
                yield phone_speech.as_heard(session, rng), True
        for _ in range(160):
            yield phone_speech.as_heard(phone_speech.held_session(sentences, rng), rng), False
        for _ in range(40):
            yield phone_speech.as_heard(phone_speech.noise_session(rng), rng), False


def frame_phones(tier: Tier, front_end: FrontEnd, count: int) -> Ints:
    """The index into PHONES of each of the first `count` frames."""
    indices = np.array([PHONES.index(label) for label in (*tier.labels, SILENCE)])
    return np.asarray(indices[tier.at(front_end.times(count))])


def encoded_examples(english: Voices, rng: np.random.Generator) -> Iterator[tuple[Floats, Ints]]:
    """The encoder's (n, 512) frames of each session, with their phones."""
    front_ends = ENCODER.build(), SHORT_WINDOWS.build()
    for number, (session, has_sentences) in enumerate(_sessions(english, {}, 2, rng)):
        frames = front_ends[number % 2].frames(session.samples).astype(np.float16)
        phones = frame_phones(session.phones, front_ends[0], len(frames))
        step = 1
        if not has_sentences:
            step = 3  # The frames of a held sound are all alike.
        yield frames[::step], phones[::step]


def save_encoder_models(
    examples: Iterable[tuple[Floats, Ints]], english: Voices, rng: np.random.Generator
) -> Model:
    """Saves the map on the encoder and the transcriber, and returns the latter."""
    perceptron = _trained(examples, [256], epochs=5, noise=1.2, dropout=0.2, rng=rng)
    phone_map_model = _model("som", "units", ENCODER, _map_stages(perceptron))
    phone_map_model.save(MODELS / "phone-map-whisper.npz", overwrite=True)
    count_phones = Stage("hmm").hook("count")
    assert count_phones is not None
    tiers = [sound.phones for sounds in english.values() for sound in sounds]
    chain = (
        perceptron.scaler,
        Stage("perceptrons", GatedMixture(Network([]), perceptron.network).to_arrays()),
        Stage("quasi-phonemes", {}, {"temperature": 1.0}),
        Stage("hmm", count_phones(tiers, PHONES, ENCODER.build().hop), _HMM_SETTINGS),
    )
    transcriber = _model("transcriber", "segments", ENCODER, chain)
    transcriber.save(MODELS / "transcriber.npz", overwrite=True)
    return transcriber


def save_cepstral_map(english: Voices, others: Voices, rng: np.random.Generator) -> None:
    """The map that needs no download. It normalises by speaker, and so adapts as it listens."""
    front_end = CEPSTRA.build()
    statistics = [
        moments("speaker", front_end.names, front_end.frames(session.samples))[1:]
        for session, has_sentences in _sessions(english, others, 1, rng)
        if has_sentences
    ]
    average = np.mean(statistics, axis=0)
    normaliser = Normaliser("speaker", front_end.names, _ADAPTATION_ROWS, average)
    examples = (
        _adapted(session, has_sentences, front_end, normaliser, rng)
        for session, has_sentences in _sessions(english, others, 5, rng)
    )
    perceptron = _trained(examples, [320, 320], epochs=5, noise=0.2, dropout=0.1, rng=rng)
    settings = RowSettings(
        normalise="speaker", average_speaker=average.tolist(), adaptation_rows=_ADAPTATION_ROWS
    )
    model = replace(_model("som", "units", CEPSTRA, _map_stages(perceptron)), row_settings=settings)
    model.save(MODELS / "phone-map.npz", overwrite=True)


def _adapted(
    session: Sound,
    has_sentences: bool,
    front_end: FrontEnd,
    normaliser: Normaliser,
    rng: np.random.Generator,
) -> tuple[Floats, Ints]:
    """A sample of a session's frames with their phones, at a random point of the adaptation."""
    frames = front_end.frames(session.samples)
    counted = frames
    spoken = augmentation.spoken(session.samples, RATE, front_end.times(len(frames)))
    if rng.random() < 0.5 and spoken.sum() > 1:
        counted = frames[spoken]  # Live leaves the pauses out, and a file has them.
    statistics = moments("speaker", front_end.names, counted)
    fraction = 0.1
    if has_sentences:
        fraction = 0.25
        statistics[0] = rng.uniform(0, 1.5) * _ADAPTATION_ROWS
    kept = rng.random(len(frames)) < fraction
    rows = normaliser.normalised(frames[kept], statistics).astype(np.float16)
    return rows, frame_phones(session.phones, front_end, len(frames))[kept]


def _trained(
    examples: Iterable[tuple[Floats, Ints]],
    hidden: list[int],
    *,
    epochs: int,
    noise: float,
    dropout: float,
    rng: np.random.Generator,
) -> Perceptron:
    """Minimises the cross-entropy, with Gaussian `noise` on the standardised inputs."""
    rows, phones = map(np.concatenate, zip(*examples, strict=True))
    sample = rows[sample_evenly(len(rows), 20_000)].astype(np.float32)
    mean, scale = sample.mean(axis=0), sample.std(axis=0)
    rows -= mean
    rows /= scale
    network = Network.random(1, [rows.shape[1], *hidden, len(PHONES)], rng)
    steps = epochs * len(rows) // _BATCH
    adam = Adam(network.arrays, steps, rate=0.0025, decay=0.1)
    noises = noise * rng.standard_normal((16 * _BATCH, rows.shape[1]), np.float32)
    masks = (rng.random((16 * _BATCH, hidden[0])) >= dropout) / np.float32(1 - dropout)
    for _ in range(steps):
        batch = rng.integers(len(rows), size=_BATCH)
        first = rng.integers(15 * _BATCH)
        mask = masks[first : first + _BATCH]
        values = network.forward(rows[batch] + noises[first : first + _BATCH], mask)
        errors = softmax(values[-1])
        errors[0, np.arange(_BATCH), phones[batch]] -= 1
        adam.step(network.backward(values, errors, mask))
    return Perceptron(stages.scaler(mean, scale), network, rows, phones)


def _map_stages(perceptron: Perceptron) -> tuple[Stage, ...]:
    """The map lies in the space of the perceptron's probabilities."""
    points, phones, class_means = [], [], []
    for phone in range(len(PHONES)):
        members = np.flatnonzero(perceptron.phones == phone)
        members = members[sample_evenly(len(members), _POINTS_OF_A_PHONE)]
        rows = perceptron.rows[members].astype(np.float32)
        probabilities = perceptron.network.probabilities(rows)[0]
        points.append(np.sqrt(probabilities))
        phones.append(probabilities.argmax(axis=1))
        class_means.append(rows.mean(axis=0))
    prototypes, regions = phone_map(np.concatenate(points), np.concatenate(phones))
    arrays = perceptron.network.to_arrays("network") | {"class_means": np.array(class_means)}
    return (
        perceptron.scaler,
        Stage("posterior-space", arrays),
        stages.codebook(prototypes, lattice=LATTICE),
        stages.calibration(regions),
    )


def _model(method: str, answer: Answer, features: Features, chain: Sequence[Stage]) -> Model:
    # It learned from altered copies of example:english, which must not pass for new data.
    english = open_dataset(["example:english"], {})
    front_end = features.build()
    all_recordings = np.arange(len(english))
    known, record = remember(english, all_recordings, all_recordings)
    phones = np.concatenate(
        [
            frame_phones(
                recording.tiers["phones"], front_end, int(recording.seconds / front_end.hop)
            )
            for recording in open_corpus(["example:english"], {}).recordings
        ]
    )
    record["class_shares"] = np.bincount(phones, minlength=len(PHONES)) / len(phones)
    spec = RunSpec(
        method=method,
        paths=("example:english",),
        features=features.name,
        feature_settings=features.settings,
        label="phones",
        holdout=0,
    )
    note = "It learned from many more voices than example:english; see the credits of the examples."
    origin = Provenance(
        version=__version__,
        method=method,
        spec=spec.shareable(),
        label="phones",
        band=RATE / 2,
        data=known,
        notes=(note,),
    )
    return Model(
        stages=tuple(chain),
        answer=answer,
        feature_names=front_end.names,
        features=features.complete(),
        classes=PHONES,
        origin=origin,
        training_record=record,
    )
