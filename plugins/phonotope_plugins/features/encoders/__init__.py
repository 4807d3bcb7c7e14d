"""Front ends on pretrained transformer encoders, run by onnxruntime.

`frontend` cuts the sound into windows, `checkpoints` finds the weights, and `weight_files` reads
them. `whisper` and `wav2vec2` build each family's graph from the layers in `layers`.
"""
