"""Shows the current run: its charts, curves and scores, and the selection in it."""
