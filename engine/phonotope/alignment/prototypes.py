"""The prototypes that score frames: three for each phone, with one covariance for all.

The bundled first model knows English phones. Any other phone starts from the nearest English
ones, and the prototypes of the MFCCs then adapt to the corpus.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from phonotope.base import registry
from phonotope.base.arrays import Floats, Ints
from phonotope.base.descriptors import BundledFile
from phonotope.numerics.kernels.sums import unit_sums
from phonotope.phonetics.inventory import PhoneInventory
from phonotope.phonetics.phones import base_letters

ENCODER = "whisper-base"
"""The front end whose frames the first model can score besides MFCCs."""
STATES = 3
"""Prototypes for each phone: its start, middle and end."""
PAUSE = 0
"""The number of the pause among the phones. Its prototypes are its middle, start and end."""
_ENGLISH = """
    sil aa ae ah ao aw ay b ch d dh eh er ey f g hh ih iy jh k l m n ng ow oy p r s sh t th uh uw
    v w y z zh
"""
ENGLISH_PHONES = tuple(_ENGLISH.split())

_NEAREST = """
    iɿʅ:iy  ɪɩ:ih  e:ey+eh  ɛε:eh  æ:ae  aɶ:aa+ae  ɑ:aa  ɒ:aa+ao  ɔ:ao  o:ao+ow  ʊɷ:uh  u:uw+uw+w
    ʌəǝɐɘ:ah  ɜɞ:ah+er  ɝɚ:er  ɨᵻ:ih+ah  ʉᵿ:uw  ɯ:uw+uh  ɤɵ:ah+uh  y:iy+uw  ʏ:ih+uh  øœ:eh+uh
    lɫɭʟ:l  ʎ:l+y  ɺ:l+d  ɹɻ:r  rɽʀ:r+d  ɾ:d+dh  j:y  ɥ:y+w  wɰ:w  ʍ:w+hh  ʋⱱ:v+w  ʙ:b+v
    mɱ:m  nɳ:n  ɲȵ:n+ng  ŋɴ:ng  f:f  ɸ:f+hh  v:v  β:v+b  θ:th  ð:dh  s:s  z:z  ʃʂɕɧ:sh  ʒʐʑ:zh
    ç:sh+hh  ʝ:y+zh  xχ:hh+f  ɣ:g+hh  ʁ:r+hh  hɦħʜ:hh  ʕʢ:hh+aa  ɬ:sh+th  ɮ:zh+l
    pʘ:p  bɓ:b  tʈȶǀǁǂǃ:t  dɖɗȡ:d  c:k+ch  ɟʄ:g+jh  kq:k  gɡɢɠʛ:g  ʔʡ:hh+t
    ʦ:t+s  ʣ:d+z  ʧʨ:ch  ʤʥ:jh
"""
"""IPA letters, and after the colon the English phones whose mean is their first prototype."""
_NEAREST_PHONES = {
    letter: phones.split("+")
    for letters, _, phones in (entry.partition(":") for entry in _NEAREST.split())
    for letter in letters
}
_ENGLISH_PAIRS = {
    "eɪ": "ey",
    "aɪ": "ay",
    "aʊ": "aw",
    "ɔɪ": "oy",
    "oʊ": "ow",
    "tʃ": "ch",
    "dʒ": "jh",
}
_ENGLISH_PAIRS |= {"ej": "ey", "aj": "ay", "aw": "aw", "ɔj": "oy", "ow": "ow"}
_UNRELEASED = "\u031a"
_RELEASE = "+release"

_PRIOR_FRAMES = 20
"""A prototype's own frames outweigh its prior once there are this many."""
_COVARIANCE_PRIOR_FRAMES = 500
_TRANSFORM_PENALTY = 300
_MAX_FRAMES_IN_TRANSFORM = 200


@dataclass(frozen=True, eq=False)
class Prototypes:
    means: Floats
    """(phones * STATES, d)."""
    covariance: Floats

    @cached_property
    def _linear(self) -> tuple[Floats, Floats]:
        weights = np.linalg.solve(self.covariance, self.means.T)
        biases = -np.vecdot(self.means, weights.T) / 2
        return weights.astype(np.float32), biases.astype(np.float32)

    def scores(self, frames: Floats) -> Floats:
        """(frames, prototypes): log-likelihoods, less a term that all prototypes share."""
        weights, biases = self._linear
        scores: Floats = frames @ weights
        scores += biases
        return scores

    def adapted(self, frames: Floats, winners: Ints) -> "Prototypes":
        """Moved towards (n, d) frames, each of which was aligned to the prototype in `winners`.

        One linear transform first moves all prototypes, so that rare phones follow the common
        ones (MLLR). Each then moves further towards its own frames (MAP).
        """
        sums, counts = unit_sums(frames, winners, len(self.means))
        inputs = np.column_stack([self.means, np.ones(len(self.means))])
        weighted = inputs * np.minimum(counts, _MAX_FRAMES_IN_TRANSFORM)
        penalty = _TRANSFORM_PENALTY * np.diag([*np.ones(self.means.shape[1]), 0.1])
        offsets = sums / np.maximum(counts, 1) - self.means
        transform = np.linalg.solve(weighted.T @ inputs + penalty, weighted.T @ offsets)
        priors = self.means + inputs @ transform
        means = (sums + _PRIOR_FRAMES * priors) / (counts + _PRIOR_FRAMES)
        residuals = frames - means.astype(np.float32)[winners]
        scatter = residuals.T @ residuals + _COVARIANCE_PRIOR_FRAMES * self.covariance
        return Prototypes(means, scatter / (len(frames) + _COVARIANCE_PRIOR_FRAMES))


@dataclass(frozen=True, eq=False)
class FirstModel:
    """The means of the states of `ENGLISH_PHONES`, for MFCCs and for the encoder."""

    mfcc_means: Floats
    mfcc_covariance: Floats
    encoder_means: Floats
    """In the space of `project`, where the covariance is the identity."""
    encoder_projection: Floats

    @classmethod
    def bundled(cls) -> "FirstModel":
        with np.load(registry.find(BundledFile, "aligner").path()) as arrays:
            return cls(**arrays)

    def project(self, encoder_frames: Floats) -> Floats:
        return np.asarray(layer_normalised(encoder_frames) @ self.encoder_projection)


def best_states(scores: Floats) -> Floats:
    """(frames, phones) from (frames, phones * STATES): each phone scores as its best state."""
    return np.asarray(np.maximum.reduce([scores[:, state::STATES] for state in range(STATES)]))


def layer_normalised(frames: Floats) -> Floats:
    centred = frames - frames.mean(axis=1, keepdims=True)
    return np.asarray(centred / np.sqrt(np.square(centred).mean(axis=1, keepdims=True) + 1e-9))


class PhoneSet:
    """Numbers the phones of the transcripts, from 1 on.

    Labels that differ only in stress, tone, length or other marks share a number, and so share
    their prototypes. Noises and symbols of no alphabet get `any_sound`, which fits every frame.
    """

    def __init__(self, labels: Iterable[str]) -> None:
        inventory = PhoneInventory(sorted(set(labels)), known_phones=True)
        self.broad_classes = inventory.broad_classes
        ipa = {label: inventory.ipa(label) for label in inventory.labels}
        closures = {base_letters(phone) for phone in ipa.values() if phone.endswith(_UNRELEASED)}
        # TIMIT gives each stop two symbols. A language with a few unreleased stops does not.
        stops_are_divided = closures >= set("ptk") and inventory.alphabet == "arpabet"
        sounds = {}
        for label, phone in ipa.items():
            letters = "".join(filter(_NEAREST_PHONES.__contains__, base_letters(phone)))
            if self.broad_classes[label] == "other" or not letters:
                continue
            if phone.endswith(_UNRELEASED):
                letters += _UNRELEASED
            elif stops_are_divided and letters[0] in closures:
                letters += _RELEASE
            sounds[label] = letters
        self._sounds = ["", *sorted(set(sounds.values()))]
        self.any_sound = len(self._sounds)
        self.numbers = dict.fromkeys(inventory.labels, self.any_sound)
        self.numbers |= {label: self._sounds.index(sound) for label, sound in sounds.items()}
        self.brief = {label for label, sound in sounds.items() if sound.endswith(_RELEASE)}
        """The labels that may last a single frame in each state."""
        self.labels = {PAUSE: ""} | {self.numbers[label]: label for label in reversed(sounds)}
        """One label for each number."""

    def first_means(self, english_means: Floats) -> Floats:
        """(phones * STATES, d): where the prototypes start, from those of `ENGLISH_PHONES`."""
        english = english_means.reshape(len(ENGLISH_PHONES), STATES, -1)
        starts = [_first_states(sound, english) for sound in self._sounds[1:]]
        return np.concatenate([english[PAUSE], *starts])


def _first_states(sound: str, english: Floats) -> Floats:
    """(STATES, d) for a sound of a PhoneSet, from the (phones, STATES, d) English means."""

    def mean_of(phones: Sequence[str]) -> Floats:
        return np.asarray(english[[ENGLISH_PHONES.index(phone) for phone in phones]].mean(axis=0))

    if sound.endswith(_UNRELEASED):
        return _first_states(sound.removesuffix(_UNRELEASED), english)[[0, 0, 1]]
    if sound.endswith(_RELEASE):
        return _first_states(sound.removesuffix(_RELEASE), english)[[2, 2, 2]]
    if sound in _ENGLISH_PAIRS:
        return mean_of([_ENGLISH_PAIRS[sound]])
    first = mean_of(_NEAREST_PHONES[sound[0]])
    last = mean_of(_NEAREST_PHONES[sound[-1]])
    return np.stack([first[0], (first[1] + last[1]) / 2, last[2]])
