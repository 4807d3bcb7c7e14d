"""The peers of the `encoders` and `formants` benchmarks, which run this file as a program.

It needs only torch, transformers, scikit-learn, soundfile and fasttrackpy, so they can be in an
environment of their own. Each job reads a folder of WAV files, and saves its results and seconds.
Loading libraries and models is not timed.
"""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import soundfile

THREADS = 2


def run_peer(python, job, folder, *arguments):
    """What that job saves, when it is run by the interpreter `python`."""
    output = Path(folder).parent / "peer.npz"
    subprocess.run([python, __file__, job, folder, output, *map(str, arguments)], check=True)
    return dict(np.load(output))


def fastest_frames(encode, paths):
    """All frames, and the better time of PyTorch's own threads and of one thread for each file."""
    import torch

    def one(path):
        with torch.inference_mode():
            return encode(soundfile.read(path, dtype="float32")[0])[0].numpy()

    one(paths[0])
    times = []
    for files_at_once in (1, THREADS):
        torch.set_num_threads(THREADS // files_at_once)
        began = time.perf_counter()
        with ThreadPoolExecutor(files_at_once) as pool:
            frames = np.concatenate(list(pool.map(one, paths)))
        times.append(time.perf_counter() - began)
    return frames, min(times)


def whisper(paths, model, block):
    """Only the blocks that are needed, on whole recordings that are not padded to 30 s."""
    import transformers
    from torch.nn.functional import gelu

    extractor = transformers.WhisperFeatureExtractor()
    encoder = transformers.WhisperModel.from_pretrained(model).encoder.eval()

    def encode(samples):
        mel = extractor(samples, sampling_rate=16_000, padding="longest", return_tensors="pt")
        x = gelu(encoder.conv2(gelu(encoder.conv1(mel.input_features)))).permute(0, 2, 1)
        x = x + encoder.embed_positions.weight[: x.shape[1]]
        for layer in encoder.layers[: int(block)]:
            x = layer(x, None)
        return x

    frames, seconds = fastest_frames(encode, paths)
    return {"frames": frames, "seconds": seconds}


def wav2vec2(paths, model, block):
    import torch
    import transformers

    encoder = transformers.Wav2Vec2Model.from_pretrained(model).eval()
    encoder.encoder.layers = encoder.encoder.layers[: int(block)]

    def encode(samples):
        normalised = torch.from_numpy((samples - samples.mean()) / samples.std())
        return encoder(normalised[None]).last_hidden_state

    frames, seconds = fastest_frames(encode, paths)
    return {"frames": frames, "seconds": seconds}


def wav2vec2_units(paths, model, block, clusters):
    from sklearn.cluster import MiniBatchKMeans

    frames, seconds = wav2vec2(paths, model, block).values()
    began = time.perf_counter()
    kmeans = MiniBatchKMeans(int(clusters), random_state=0).fit(frames)
    seconds += time.perf_counter() - began
    return {"frames": frames, "centres": kmeans.cluster_centers_, "seconds": seconds}


def published_units(paths, model, block, clusters):
    """Centroids from every second file, and the units of all, by the ordinary use of both."""
    import torch
    import transformers
    from sklearn.cluster import MiniBatchKMeans

    extractor = transformers.AutoFeatureExtractor.from_pretrained(model)
    encoder = transformers.AutoModel.from_pretrained(model).eval()
    frames = []
    for path in paths:
        inputs = extractor(soundfile.read(path)[0], sampling_rate=16_000, return_tensors="pt")
        with torch.inference_mode():
            states = encoder(**inputs, output_hidden_states=True).hidden_states
        frames.append(states[int(block)][0].numpy())
    kmeans = MiniBatchKMeans(int(clusters), random_state=0).fit(np.concatenate(frames[::2]))
    return {"centres": kmeans.cluster_centers_, "units": kmeans.predict(np.concatenate(frames))}


def fasttrack(paths):
    """F1 to F3 in the middle of each file: the winning analysis, and its smoothed track."""
    from fasttrackpy import process_audio_file

    process_audio_file(paths[0])
    began, raw, smoothed = time.perf_counter(), [], []
    for path in paths:
        winner = process_audio_file(path).winner
        middle = winner.formants.shape[1] // 2
        raw.append(winner.formants[:3, middle])
        smoothed.append(winner.smoothed_formants[:3, middle])
    return {"raw": raw, "smoothed": smoothed, "seconds": time.perf_counter() - began}


if __name__ == "__main__":
    job, folder, output, *arguments = sys.argv[1:]
    functions = (whisper, wav2vec2, wav2vec2_units, published_units, fasttrack)
    jobs = {job.__name__: job for job in functions}
    np.savez(output, **jobs[job](sorted(Path(folder).glob("*.wav")), *arguments))
