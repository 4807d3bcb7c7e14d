"""Runs an exported file with onnxruntime and NumPy alone, for the `exported` benchmark.

python onnx_peer.py MODEL.onnx SOUNDS.npz PREDICTIONS.npz
"""

import sys

import numpy as np
import onnxruntime

model, sounds, output = sys.argv[1:]
session, predictions = onnxruntime.InferenceSession(model), {}
for name, samples in np.load(sounds).items():
    (prediction,) = session.run(["prediction"], {"waveform": samples})
    predictions[name] = prediction.astype(str)
np.savez(output, **predictions)
