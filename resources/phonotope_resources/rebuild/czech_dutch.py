"""A minute and a half each of Czech and Dutch, from the two main voices of Fish Fillets."""

import shutil

from phonotope_resources import EXAMPLES
from phonotope_resources.rebuild.language_speech import game_lines
from phonotope_resources.rebuild.languages import write_clips

_CLIPS_OF_A_VOICE = 4


def rebuild() -> None:
    root = EXAMPLES / "czech-dutch"
    shutil.rmtree(root, ignore_errors=True)
    for (language, speaker), files in game_lines().items():
        write_clips(files, root / language / speaker, _CLIPS_OF_A_VOICE)
