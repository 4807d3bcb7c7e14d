"""Makes the bundled files again: `python -m phonotope_resources.rebuild`."""
