"""The large views in the middle of the window, and the strip beneath."""
