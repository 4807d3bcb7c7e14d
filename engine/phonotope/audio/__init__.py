"""Decoding, capture, playback and spectrograms."""
