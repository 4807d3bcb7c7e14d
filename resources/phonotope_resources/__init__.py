"""Bundled examples and models. CREDITS.md gives their sources and licences."""

from pathlib import Path

ROOT = Path(__file__).parent
EXAMPLES = ROOT / "examples"
MODELS = ROOT / "models"
