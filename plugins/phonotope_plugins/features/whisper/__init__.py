"""The `whisper` front end: the encoder of Whisper-tiny, in NumPy."""
