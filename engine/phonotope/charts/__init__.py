"""What a chart is drawn from, and the scene that it returns. Nothing here imports Qt."""
