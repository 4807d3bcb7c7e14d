"""The `formants` front end: pitch, three formants and intensity, with an automatic ceiling.

`candidates` analyses each frame with many formant ceilings, `selection` chooses among them, and
`analysis` joins these with the pitch tracker into a stream.
"""
