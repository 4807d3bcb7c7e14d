"""Transcription, compression and language identification, with the bundled models."""

from functools import partial

from phonotope.plugin import Control, Lesson, Setup

_CODE = "phonotope_plugins.lessons.applications"
_lesson = partial(Lesson, chapter="Applications", metrics=())
_ENGLISH = {"paths": ["example:english"]}
# The transcriber was not trained on these.
_SENTENCE = Control(
    "Sentence",
    "The recording that is shown",
    {
        "Please check the number…": Setup(recording="check-number-dial-again"),
        "All circuits are busy now": Setup(recording="all-circuits-busy-now"),
        "Thank you for your…": Setup(recording="queue-thankyou"),
    },
)
_LANGUAGES = {"en": "English", "es": "Spanish", "fr": "French", "it": "Italian", "ru": "Russian"}

LESSONS = (
    _lesson(
        name="transcriber",
        position=60,
        title="Transcription",
        see=(
            "LVQ labels every 10 ms. Dynamically Focusing Context (DFC) corrects labels by their "
            "neighbours, an HMM merges them into phones, and Dynamically Expanding Context (DEC) "
            "rewrites known mistakes."
        ),
        try_this=(
            "Add the stages one by one. The flicker goes and the errors fall, until DEC, which "
            "finds little to mend in this one voice."
        ),
        setup=Setup(run=_ENGLISH, model="example:transcriber", picture=f"{_CODE}:stage_tiers"),
        controls=(
            Control(
                "Up to",
                "The last stage that is applied",
                {
                    name: Setup(options={"stages": count})
                    for count, name in enumerate(("LVQ", "DFC", "HMM", "DEC"), 1)
                },
                slider=True,
            ),
            _SENTENCE,
        ),
        target=f"{_CODE}:transcriber_formula",
    ),
    _lesson(
        name="compression",
        position=61,
        title="Compression",
        see=(
            "Only codeword numbers are sent: one for pitch, and one from each spectral codebook, "
            "which codes what those before it missed. The decoder makes speech from them."
        ),
        try_this=(
            "Listen with 1 codebook, then with 12. The bit rate rises from 450 to 2,650 bit/s, "
            "and the distortion falls."
        ),
        setup=Setup(run=_ENGLISH, model="example:codec", picture=f"{_CODE}:spectrograms"),
        controls=(
            Control.of_option("Codebooks", "How many are sent", "quality", range(1, 13), 5),
            _SENTENCE,
        ),
        sounds={"Original": f"{_CODE}:original", "Coded": f"{_CODE}:coded"},
        target=f"{_CODE}:codec_formula",
    ),
    _lesson(
        name="language-id",
        position=62,
        title="Which language?",
        see=(
            "VQ makes a token of each frame, and another of its context. Counts of tokens and "
            "their pairs place a clip in concept space, of which two directions are drawn. The "
            "frames are Whisper's, since LPC cepstra would learn the voices instead."
        ),
        try_this=(
            "Set Picture to Token pairs, and change the language. Each keeps to a block of its own "
            "frame tokens, which is why the clips lie apart."
        ),
        setup=Setup(
            run={"paths": ["example:languages"]},
            model="example:language-id",
            picture="concept-space",
        ),
        controls=(
            Control.of_pictures({"Concept space": "concept-space", "Token pairs": "bigrams"}),
            Control(
                "Language",
                "Whose token pairs, numbers and speech are shown",
                {
                    name: Setup(options={"Class": name}, recording=f"{code}01")
                    for code, name in _LANGUAGES.items()
                },
            ),
        ),
        target=f"{_CODE}:language_formula",
    ),
)
