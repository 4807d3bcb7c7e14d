"""The bundled examples, and the lecture's demonstrations."""

from phonotope.plugin import Example

_BUNDLED = f"{__name__}.bundled"
_POOR_START = [[-1.5, 1], [1.5, -1]]  # Across the clusters, so that there is something to watch.
_GENERATED = f"{__name__}.generated"

PLUGINS = (
    Example(
        name="english",
        title="English speech",
        summary="Five minutes of one voice, with phones and words labelled by an aligner.",
        target=f"{_BUNDLED}:english",
        holds="speech",
        run={"method": "som"},
    ),
    Example(
        name="english-augmented",
        title="English speech, varied",
        summary="The English speech at three speeds, with other levels and with room noise.",
        target=f"{__name__}.augmented:english",
        holds="speech",
        run={"method": "som"},
    ),
    Example(
        name="languages",
        title="Five languages",
        summary="Three minutes each of English, Spanish, French, Italian and Russian.",
        target=f"{_BUNDLED}:languages",
        holds="speech",
        run={"method": "som"},
    ),
    Example(
        name="czech-dutch",
        title="Czech and Dutch",
        summary="A minute and a half of each language, from two actors in a game.",
        target=f"{_BUNDLED}:czech_dutch",
        holds="speech",
        run={"method": "som"},
    ),
    Example(
        name="vowels",
        title="Vowel formants",
        summary="F1 to F3 of ten vowels, measured by linear prediction in the English speech.",
        target=f"{_BUNDLED}:vowels",
        holds="table",
        run={"method": "som"},
    ),
    Example(
        name="phone-map",
        title="Phone map",
        summary="A map of the varied English speech, with a phone for each unit.",
        target=f"{_BUNDLED}:phone_map",
        holds="model",
        run={"paths": ["example:english"]},
    ),
    Example(
        name="codec",
        title="Speech codec",
        summary="Compresses speech to 1,250 bit/s, or to any rate from 450 to 2,650.",
        target=f"{_BUNDLED}:codec",
        holds="model",
        run={"paths": ["example:english"]},
    ),
    Example(
        name="language-id",
        title="Language identifier",
        summary="Names seven European languages. Its scores are from three new telephone voices, "
        "in Spanish, French and Italian.",
        target=f"{_BUNDLED}:language_id",
        holds="model",
        run={"paths": ["example:languages"]},
    ),
    Example(
        name="faithful-kmeans",
        title="Old Faithful: k-means",
        summary="Two centres find the geyser's short and long eruptions.",
        target=f"{_BUNDLED}:old_faithful",
        holds="table",
        run={"method": "kmeans", "params": {"n_clusters": 2, "init": _POOR_START}},
        demo=True,
    ),
    Example(
        name="faithful-fuzzy",
        title="Old Faithful: fuzzy k-means",
        summary="Each eruption belongs to both clusters, by degrees.",
        target=f"{_BUNDLED}:old_faithful",
        holds="table",
        run={"method": "fuzzy-kmeans", "params": {"n_clusters": 2, "m": 2, "init": _POOR_START}},
        demo=True,
    ),
    Example(
        name="faithful-gmm",
        title="Old Faithful: Gaussian mixture",
        summary="EM fits two ellipses to the eruptions.",
        target=f"{_BUNDLED}:old_faithful",
        holds="table",
        run={"method": "gmm", "params": {"n_components": 2, "init": _POOR_START, "tol": 1e-5}},
        demo=True,
    ),
    Example(
        name="words",
        title="Dutch and English words",
        summary="A map orders 300 words by how often they use each letter.",
        target=f"{_BUNDLED}:words",
        holds="table",
        run={"method": "som", "scaling": "none", "params": {"shape": (10, 12)}},
        demo=True,
    ),
    Example(
        name="images",
        title="PCA of images",
        summary="10,000 pixels that vary only in shift, scale and rotation.",
        target=f"{_GENERATED}:images",
        holds="table",
        run={"method": "pca", "scaling": "none", "params": {"n_components": 40}},
        demo=True,
    ),
    Example(
        name="gaussians",
        title="LVQ and the Bayes border",
        summary="Three classes whose best possible borders are known.",
        target=f"{_GENERATED}:gaussians",
        holds="table",
        run={"method": "lvq", "scaling": "none"},
        demo=True,
    ),
)
