"""Vector quantization, and the first use of labels."""

from functools import partial

from phonotope.plugin import Control, Lesson, Setup
from phonotope_plugins.lessons.chapters import speech_run, table_run

_CODE = "phonotope_plugins.lessons.codebooks"
_lesson = partial(Lesson, chapter="Codebooks", metrics=())

LESSONS = (
    _lesson(
        name="tokens",
        position=40,
        title="Speech as tokens",
        see=(
            "Each point is 10 ms of speech. A quantizer replaces it by a token, the number of its "
            "nearest codeword. In a plane, the cells are Voronoi regions."
        ),
        try_this=(
            "Click a cell to hear what it stands for. Then double the codebook: each frame costs "
            "one more bit, and the distortion falls."
        ),
        setup=Setup(
            run=speech_run("lbg", tol=0.01),
            picture="cells",
            options={"Labels": "numbers"},
            recording="all-circuits-busy-now",
        ),
        controls=(
            Control.of_param("Codewords", "The number M", "n_clusters", (2, 4, 8, 16, 32, 64), 8),
            Control(
                "Distortion",
                "What is compared, and how",
                {
                    "Squared, in this plane": Setup(run={"components": 2}),
                    "Squared, 39 MFCCs": Setup(),
                    "Itakura–Saito, LPC": Setup(run={"preset": "itakura-saito"}),
                },
            ),
        ),
        stepwise=False,
        target=f"{_CODE}:token_formula",
    ),
    _lesson(
        name="lbg",
        position=41,
        title="Growing by splits",
        see=(
            "The Linde–Buzo–Gray algorithm starts with one codeword, the mean. It splits each "
            "codeword in two along its cell's spread, refines them by k-means, and splits again."
        ),
        try_this=(
            "Step through a split and the k-means steps after it. At the end, set Picture to "
            "Distortion: in two dimensions, each further bit about halves it."
        ),
        setup=Setup(run=table_run("lbg", "rectangle", tol=0.02), picture="cells"),
        controls=(
            Control.of_param("Codewords", "The final number", "n_clusters", (4, 8, 16, 32), 16),
            Control.of_pictures({"Cells": "cells", "Distortion": f"{_CODE}:distortion_so_far"}),
        ),
        first_step=0,
        target=f"{_CODE}:lbg_formula",
    ),
    _lesson(
        name="supervised-map",
        position=42,
        title="Supervised map",
        see=(
            "Two classes lie in long, close bands. In training, each point gets a code for its "
            "class as two more coordinates. In recognition, only x and y are compared."
        ),
        try_this=(
            "With almost no weight on the class, the units lie between the bands, and the map "
            "guesses. Raise the weight to 0.5: each band gets its own units."
        ),
        setup=Setup(
            run=table_run("supervised-som", "bands", lattice="rect", radius=3, final_radius=0.5)
            | {"holdout": 0.25},
            picture="cells",
        ),
        controls=(
            Control.of_param(
                "Class weight",
                "The code's length, as a fraction of the data's spread",
                "code_weight",
                (0.01, 0.2, 0.5, 1),
            ),
            Control.of_param(
                "Map size", "Rows × columns", "shape", {"2 × 4": (2, 4), "2 × 6": (2, 6)}
            ),
        ),
        metrics=("accuracy",),
        target=f"{_CODE}:supervised_formula",
    ),
)
