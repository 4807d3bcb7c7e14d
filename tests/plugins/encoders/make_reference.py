"""Writes the reference frames in this folder, and the small random-weight models beside them.

Run it with a Python that has torch, transformers and soundfile. It does not use Phonotope.
"""

import json
import shutil
import tempfile
from pathlib import Path

import numpy as np
import soundfile
import torch
import transformers as hf

HERE = Path(__file__).parent
CLIP = HERE.parents[2] / "resources/phonotope_resources/examples/english/allison/vm-sorry.flac"
SAMPLES, ROWS = 32_000, [0, 37, 98]
PUBLISHED = {
    "whisper": ("openai/whisper-tiny", 3),
    "whisper-base": ("openai/whisper-base", 4),
    "whisper-small": ("openai/whisper-small", 8),
    "wav2vec2": ("facebook/wav2vec2-base-960h", 6),
}
SMALL = {
    "hidden_size": 16,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "intermediate_size": 24,
    "conv_dim": [8] * 7,
    "num_conv_pos_embeddings": 6,
    "num_conv_pos_embedding_groups": 2,
}
LARGE_STYLE = {"do_stable_layer_norm": True, "feat_extract_norm": "layer", "conv_bias": True}
BUCKETS = {"num_buckets": 16, "max_bucket_distance": 40}
VARIANTS = {
    "wav2vec2-large": (hf.Wav2Vec2ForCTC, SMALL | LARGE_STYLE),
    "hubert": (hf.HubertModel, SMALL | {"feat_proj_layer_norm": False}),
    "hubert-batch-norm": (hf.HubertModel, SMALL | {"conv_pos_batch_norm": True}),
    "wavlm": (hf.WavLMModel, SMALL | BUCKETS),
    "wavlm-large": (hf.WavLMModel, SMALL | BUCKETS | LARGE_STYLE),
    "data2vec": (hf.Data2VecAudioModel, SMALL | {"num_conv_pos_embeddings": 2}),
    "unispeech": (hf.UniSpeechModel, SMALL),
    "unispeech-sat": (hf.UniSpeechSatModel, SMALL),
    "whisper-128-bands": (
        hf.WhisperModel,
        {"d_model": 16, "num_mel_bins": 128, "max_source_positions": 300, "vocab_size": 4}
        | {"encoder_layers": 2, "encoder_attention_heads": 2, "encoder_ffn_dim": 24}
        | {"decoder_layers": 0, "max_target_positions": 4, "pad_token_id": 0},
    ),
}


def block_output(encoder, layers, inputs, block):
    """Unlike the last of `hidden_states`, this is before any final layer norm."""
    found = []
    layers[block - 1].register_forward_hook(lambda _, __, out: found.append(out))
    encoder(torch.from_numpy(inputs))
    return (found[0][0] if isinstance(found[0], tuple) else found[0])[0].numpy()


def frames(model, samples, block):
    samples = (samples - samples.mean()) / samples.std()
    if model.config.model_type != "whisper":
        return block_output(model, model.encoder.layers, samples[None], block)
    # Whisper at Phonotope's level, 10 ms ahead, and without the padding to 30 s.
    extractor = hf.WhisperFeatureExtractor(feature_size=model.config.num_mel_bins)
    shifted = np.pad(0.05 * samples[160:], (0, 160))
    mel = extractor(shifted, sampling_rate=16_000, padding="longest", return_tensors="np")
    encoder, count = model.encoder, len(samples) // 320
    encoder.config.max_source_positions = count
    positions = encoder.embed_positions.weight[:count]
    encoder.embed_positions = torch.nn.Embedding.from_pretrained(positions)
    return block_output(encoder, encoder.layers, mel.input_features, block)


@torch.no_grad()
def main():
    samples, rate = soundfile.read(CLIP, frames=SAMPLES, dtype="float32")
    assert rate == 16_000 and len(samples) == SAMPLES
    found = {}
    for name, (repository, block) in PUBLISHED.items():
        found[name] = frames(hf.AutoModel.from_pretrained(repository).eval(), samples, block)[ROWS]
    for name, (model_class, settings) in VARIANTS.items():
        torch.manual_seed(0)
        model = model_class(model_class.config_class(**settings)).eval()
        # Fresh models have zero biases and unit scales, which would hide mistakes.
        for tensor in model.state_dict().values():
            if tensor.is_floating_point():
                tensor += 0.2 * torch.randn_like(tensor)
        stored = torch.bfloat16 if name == "hubert" else torch.float16
        model.to(stored).save_pretrained(HERE / name)
        found[name] = frames(model.float().base_model, samples, 2)[ROWS]
    np.savez_compressed(HERE / "reference.npz", **found)


@torch.no_grad()
def ordinary_use():
    """Frames as the documentation of transformers gets them, from a quiet sound."""
    samples = 0.02 * soundfile.read(CLIP, dtype="float32")[0]
    frames = {}
    for name in ("whisper-base", "wav2vec2"):
        repository, block = PUBLISHED[name]
        extractor = hf.AutoFeatureExtractor.from_pretrained(repository)
        inputs = extractor(samples, sampling_rate=16_000, return_tensors="pt")
        model = hf.AutoModel.from_pretrained(repository).eval()
        encoder = model.encoder if name.startswith("whisper") else model
        frames[name] = encoder(**inputs, output_hidden_states=True).hidden_states[block][0, ROWS]
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(HERE / "data2vec", folder, dirs_exist_ok=True)
        config = json.loads(Path(folder, "config.json").read_text())
        Path(folder, "config.json").write_text(json.dumps(config | {"do_stable_layer_norm": True}))
        model = hf.AutoModel.from_pretrained(folder).float().eval()
        extractor = hf.Wav2Vec2FeatureExtractor(do_normalize=False)
        inputs = extractor(samples[:SAMPLES], sampling_rate=16_000, return_tensors="pt")
        frames["data2vec"] = model(**inputs, output_hidden_states=True).hidden_states[1][0, ROWS]
    np.savez_compressed(HERE / "ordinary-use.npz", **frames)


if __name__ == "__main__":
    main()
    ordinary_use()
