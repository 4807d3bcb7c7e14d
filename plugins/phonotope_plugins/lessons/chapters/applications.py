"""Transcription, compression and language identification, with models that need no download."""

from functools import partial

from phonotope.plugin import Control, Lesson, Rule, Setup, language_name
from phonotope_plugins.lessons.chapters import WINNER

_PACKAGE = "phonotope_plugins.lessons"
_lesson = partial(Lesson, chapter="Applications", metrics=(), listens=True)
_ENGLISH = {"paths": ["example:english"]}
_TELEPHONE = {"paths": ["example:telephone-voices"]}
_SENTENCE_SOUND = f"{_PACKAGE}.drawing:sentence"
# Neither the transcriber nor the lecture's codec was trained on these.
_SENTENCE = Control(
    "Sentence",
    "The recording that is shown",
    {
        "Please check the number…": Setup(recording="check-number-dial-again"),
        "If this is correct…": Setup(recording="if-correct-press"),
        "Please hold while I try…": Setup(recording="pls-hold-while-try"),
    },
)
_LANGUAGES = "en", "es", "fr", "it", "ru"
_LABEL = "q_t", "the label of frame t"
_ERRORS = "The black box marks the place that the numbers work out."

_TRANSCRIPTION_STAGES = {
    "Cepstrum": Setup(
        picture=f"{_PACKAGE}.transcription:cepstrum",
        rule=Rule.of(
            {
                r"z = \mathcal{F}^{-1} \log |\mathcal{F}\,o|": "the cepstrum",
                r"x = (z_0, \ldots, z_{19})": "the harmonics are gone",
            },
            *(("o", "a frame of sound"), (r"\mathcal{F}", "Fourier transform")),
            *(("z", "its cepstrum"), "x"),
        ),
        see=(
            "One frame of a vowel. The first values of its cepstrum keep the formants, and drop "
            "the harmonics of the voice. The model's MFCCs do the same on the mel scale."
        ),
    ),
    "LVQ": Setup(
        rule=Rule.of(
            {WINNER: "", r"q_t = \mathrm{class\ of}\ m_c": "every 10 ms"},
            *("x", "m_k", "m_c", _LABEL),
        ),
        see="LVQ names each frame on its own, so its labels flicker. Red segments are errors.",
    ),
    "DFC": Setup(
        rule=Rule.of(
            {
                r"(q_{t-4}, \ldots, q_t, \ldots, q_{t+4}) \rightarrow \hat{q}_t": "a learned rule",
                r"9 \rightarrow 4 \rightarrow 2 \rightarrow 1": "frames in a vote, on conflict",
            },
            *(_LABEL, (r"\hat{q}_t", "corrected")),
        ),
        see=f"Dynamically Focusing Context corrects a label by its neighbours. {_ERRORS}",
    ),
    "Voting": Setup(
        rule=Rule.of(
            {r"\hat{q}_t = \mathrm{majority}\,(q_{t-2}, \ldots, q_{t+2})": "in runs of 3 or more"},
            *(_LABEL, (r"\hat{q}_t", "after the vote")),
        ),
        see=f"Voting merges frames into phones. An HMM can do this too. {_ERRORS}",
    ),
    "DEC": Setup(
        rule=Rule.of(
            {
                r"(a) \rightarrow \hat{a}": "if all examples agree; or else",
                r"(a)\,a_{+1} \rightarrow \hat{a}": "or else",
                r"a_{-1}\,(a)\,a_{+1} \rightarrow \hat{a}": "and so on",
            },
            *(
                ("a", "a phone"),
                (r"a_{\pm 1}", "its neighbours"),
                (r"\hat{a}", "none, one or more"),
            ),
        ),
        see=f"Dynamically Expanding Context rewrites mistakes that it knows. {_ERRORS}",
    ),
}

_RESIDUAL = Setup(
    model="example:codec",
    rule=Rule.of(
        {
            r"x \approx \hat{x} + m_c^{(1)} + \ldots + m_c^{(n)}": "",
            r"25\,(10 + 8n)\ \mathrm{bit/s}": "10 of them for pitch",
        },
        *(("x", "four frames"), (r"\hat{x}", "their prediction"), "m_c", ("n", "codebooks")),
    ),
    see="Today's codecs use residual VQ: each small codebook codes what those before it missed.",
)
_CODECS = {
    "1,024 codewords": Setup(
        model="example:lecture-codec",
        options={"quality": 1},
        rule=Rule.of(
            {WINNER: "only c is sent", r"100\,\log_2 K = 1000\ \mathrm{bit/s}": "K = 1,024"},
            *(("x", "the spectrum of 10 ms"), "m_k", "m_c", "K"),
        ),
    ),
    **{
        f"residual, n = {count}": _RESIDUAL.updated(Setup(options={"quality": count}))
        for count in (1, 5, 12)
    },
}

_COUNT = "n_{ij}", "how often j follows i"
_LANGUAGE_STAGES = {
    "Symbols": Setup(
        picture=f"{_PACKAGE}.languages:symbols",
        rule=Rule.of(
            {WINNER: "the symbol", "K = 64": "by k-means on all languages"},
            *(("x", "LPC cepstrum of 45 ms"), "m_k", "m_c", "K"),
        ),
        see="A codebook turns a clip into a “spoken document” in an alphabet of 64 symbols.",
    ),
    "Bigrams": Setup(
        picture=f"{_PACKAGE}.languages:bigram_counts",
        rule=Rule.of(
            {r"n_{ij} = \#\,(c_t = i,\; c_{t+1} = j)": "", "64^2 = 4096": "bigrams"},
            *(_COUNT, ("c_t", "the symbol of frame t")),
        ),
        see="Each square counts one pair of symbols. The diagonal is a sound that lasts.",
    ),
    "Weights": Setup(
        picture=f"{_PACKAGE}.languages:bigram_weights",
        rule=Rule.of(
            {r"x_{ij} \propto \left(1 - \dfrac{H_{ij}}{\ln N}\right) \ln(1 + n_{ij})": ""},
            *(
                ("x", "the document"),
                _COUNT,
                ("H_{ij}", "that bigram's entropy over the documents"),
            ),
            ("N", "number of documents"),
        ),
        see="A bigram that all documents use says little, so it gets little weight.",
    ),
    "PCA": Setup(
        picture=f"{_PACKAGE}.languages:concept_space",
        rule=Rule.of(
            {
                r"y = U^{\mathrm{T}} (x - \bar{x})": "the concept space",
                r"\arg\max_C\, \cos(y, \bar{y}_C)": "the answer",
            },
            *(("x", "the document"), r"\bar{x}", "U", "L", "y"),
            (r"\bar{y}_C", "mean of language C"),
        ),
        see=(
            "Each document is a point. Of the concept space's 20 dimensions, the picture shows the "
            "two in which the languages differ most."
        ),
    ),
}

_FRAMES = {
    "LPC cepstra": (
        r"x = \mathrm{LPC\ cepstrum}(o)",
        "Each language was learned from one voice, and cepstra tell voices apart more easily than "
        "languages. So a new voice gets the language of the voice that it is most like.",
    ),
    "Whisper's frames": (
        r"x = \mathrm{Whisper\ encoder}(o)",
        "The same 64 symbols, bigrams and PCA, on other frames. Whisper was trained to tell "
        "languages apart on a great many voices, so the credit is Whisper's.",
    ),
    "Whisper's detector": (
        r"x = \mathrm{Whisper\ language\ scores}(o)",
        "The bundled identifier also counts tokens of Whisper's own language detector. In real "
        "rooms, and with more languages, that does most of the work.",
    ),
}

LESSONS = (
    _lesson(
        name="transcriber",
        position=70,
        title="Transcription",
        claim="LVQ's labels flicker, and each later stage removes some of their errors.",
        try_this="Step through the stages, and watch the red go.",
        setup=Setup(
            run=_ENGLISH,
            model="example:lecture-transcriber",
            picture=f"{_PACKAGE}.transcription:stage_tiers",
        ),
        steps=Control(
            "Stage",
            "The last stage that is applied",
            {
                name: setup.updated(Setup(options={"stage": name}))
                for name, setup in _TRANSCRIPTION_STAGES.items()
            },
        ),
        controls=(_SENTENCE,),
        sounds={"Sentence": _SENTENCE_SOUND},
        target=f"{_PACKAGE}.transcription:stage_numbers",
    ),
    _lesson(
        name="compression",
        position=71,
        title="Compression",
        claim="One codeword's number for every 10 ms is enough to rebuild the spectrum of speech.",
        see="Only codewords' numbers are sent, with pitch and energy. A few of them are shown.",
        try_this="Compare the two sounds. Then step on to residual VQ, at three bit rates.",
        setup=Setup(run=_ENGLISH, picture=f"{_PACKAGE}.compression:spectrograms"),
        steps=Control("Codec", "How the spectrum is coded", _CODECS),
        controls=(_SENTENCE,),
        sounds={
            "Coded": f"{_PACKAGE}.compression:coded",
            "Original": f"{_PACKAGE}.compression:original",
        },
        target=f"{_PACKAGE}.compression:codec_numbers",
    ),
    _lesson(
        name="language-id",
        position=72,
        title="Which language?",
        claim="Counts of symbol pairs sort clips by language, for the voices that were trained on.",
        try_this="Step through the pipeline, and compare the bigrams of two languages.",
        setup=Setup(run=_TELEPHONE, model="example:lecture-language-id"),
        steps=Control(
            "Stage",
            "A stage of the pipeline",
            {
                name: setup.updated(Setup(options={"stage": name}))
                for name, setup in _LANGUAGE_STAGES.items()
            },
        ),
        controls=(
            Control(
                "Clip",
                "A clip that the model was not trained on",
                {language_name(code): Setup(recording=f"{code}12") for code in _LANGUAGES},
            ),
        ),
        sounds={"Clip": _SENTENCE_SOUND},
        target=f"{_PACKAGE}.languages:pipeline_numbers",
    ),
    _lesson(
        name="new-voice",
        position=73,
        title="A new voice",
        claim=(
            "The lecture's identifier has learned the voices, and fails on new ones. Frames from "
            "Whisper repair it."
        ),
        try_this="Step to the repairs. Listen tries the lecture's identifier on your own voice.",
        setup=Setup(
            run=_TELEPHONE,
            model="example:lecture-language-id",
            picture=f"{_PACKAGE}.languages:accuracy_bars",
            beside=f"{_PACKAGE}.languages:new_voice_answers",
            beside_width=0.28,
        ),
        steps=Control(
            "Input",
            "What the identifier quantizes",
            {
                name: Setup(
                    options={"system": name},
                    rule=Rule.of(
                        {
                            formula: "",
                            r"x \rightarrow c \rightarrow n_{ij} \rightarrow y": "as before",
                        },
                        *(("o", "the sound"), ("x", "a frame"), ("c", "its symbol"), _COUNT, "y"),
                    ),
                    see=see,
                )
                for name, (formula, see) in _FRAMES.items()
            },
        ),
        controls=(
            Control(
                "New voice",
                "Whose clip is played",
                {"French": Setup(recording="fr01"), "Italian": Setup(recording="it02")},
            ),
        ),
        sounds={"Clip": _SENTENCE_SOUND},
        target=f"{_PACKAGE}.languages:voice_numbers",
    ),
)
