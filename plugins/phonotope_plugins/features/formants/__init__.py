"""The `formants` front end: pitch, three formants and intensity, with an automatic ceiling.

`candidates` analyses each frame with many formant ceilings, and `selection` chooses among them.
`harmonics` tracks the pitch, and `hum` tells the background from a voice. `analysis` joins all of
these into a stream.
"""
