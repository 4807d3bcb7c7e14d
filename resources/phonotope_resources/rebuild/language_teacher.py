"""Whisper's own language detection: the first step of its decoder (Radford et al., 2023).

It is only the teacher of the language projection, and is never run on a user's speech.
"""

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors import safe_open

from phonotope.base.arrays import Floats
from phonotope.numerics.attention_pooling import pooled_values, standardised

_CODES = """
    en zh de es ru ko fr ja pt tr pl ca nl ar sv it id hi fi vi he uk el ms cs ro da hu ta no th ur
    hr bg lt la mi ml cy sk te fa lv bn sr az sl kn et mk br eu is hy ne mn bs kk sq sw gl mr pa si
    km sn yo so af oc ka be tg sd gu am yi lo uz fo ht ps tk nn mt sa lb my bo tl mg as tt haw ln ha
    ba jw su
"""
LANGUAGES = tuple(_CODES.split())
"""In the order of their tokens, which follow the start token."""
HEAD_SIZE = 64
_START_TOKEN = 50258
_BATCH = 250


class Teacher:
    """The decoder with each cross-attention query fixed at its mean over `clips`.

    The queries hardly depend on the speech. With them fixed, the decoder is a function of what its
    heads read from the frames. A clip is (frames, width): the last encoder block, standardised.
    """

    def __init__(self, model: str, clips: list[Floats]) -> None:
        with safe_open(hf_hub_download(model, "model.safetensors"), "numpy") as file:
            self._tensors = {
                name.removeprefix("model.decoder."): file.get_tensor(name)
                for name in file.keys()  # noqa: SIM118 (it is not a dict)
                if name.startswith("model.decoder.")
            }
            scale, shift = (
                file.get_tensor(f"model.encoder.layer_norm.{part}") for part in ("weight", "bias")
            )
        tokens = self._tensors.pop("embed_tokens.weight")[_START_TOKEN:]
        self._start = tokens[0] + self._tensors["embed_positions.weight"][0]
        self.embeddings: Floats = tokens[1 : 1 + len(LANGUAGES)].copy()
        count = sum(name.endswith("fc1.bias") for name in self._tensors)
        self._layers = [f"layers.{index}" for index in range(count)]
        width = len(scale)
        queries = []
        values = []
        self._biases = []
        state = np.tile(self._start, (len(clips), 1))
        for layer in self._layers:
            name = f"{layer}.encoder_attn"
            state = self._self_attention(state, layer)
            query = self._linear(self._norm(state, f"{name}_layer_norm"), f"{name}.q_proj")
            keys = (self._tensors[f"{name}.k_proj.weight"] * scale).reshape(-1, HEAD_SIZE, width)
            query = query.mean(axis=0).reshape(-1, 1, HEAD_SIZE) / HEAD_SIZE**0.5
            queries.append((query @ keys)[:, 0])
            weight = self._tensors[f"{name}.v_proj.weight"] * scale
            values.append(weight.reshape(-1, HEAD_SIZE, width).mT)
            self._biases.append(self._linear(shift, f"{name}.v_proj"))
            attended = pooled_values(clips, queries[-1], values[-1]) + self._biases[-1]
            state = self._finish(state, layer, attended)
        self.queries: Floats = np.concatenate(queries)
        """(heads, width), of all layers."""
        self.values: Floats = np.concatenate(values)
        """(heads, width, HEAD_SIZE)."""

    def logits(self, readings: Floats) -> Floats:
        """(n, languages), centred, from the (n, heads × HEAD_SIZE) `pooled_values`."""
        by_window = []
        for start in range(0, len(readings), _BATCH):
            parts = np.split(readings[start : start + _BATCH], len(self._layers), axis=1)
            state = self._start[None]
            for layer, part, bias in zip(self._layers, parts, self._biases, strict=True):
                state = self._finish(self._self_attention(state, layer), layer, part + bias)
            by_window.append(self._norm(state, "layer_norm") @ self.embeddings.T)
        logits = np.concatenate(by_window)
        return np.asarray(logits - logits.mean(axis=1, keepdims=True))

    def _self_attention(self, state: Floats, layer: str) -> Floats:
        """The start token can attend only to itself."""
        name = f"{layer}.self_attn"
        value = self._linear(self._norm(state, f"{name}_layer_norm"), f"{name}.v_proj")
        return state + self._linear(value, f"{name}.out_proj")

    def _finish(self, state: Floats, layer: str, attended: Floats) -> Floats:
        state = state + self._linear(attended, f"{layer}.encoder_attn.out_proj")
        hidden = self._linear(self._norm(state, f"{layer}.final_layer_norm"), f"{layer}.fc1")
        gelu = 0.5 * hidden * (1 + np.tanh(0.7979 * hidden * (1 + 0.044715 * hidden * hidden)))
        return state + self._linear(gelu, f"{layer}.fc2")

    def _linear(self, rows: Floats, name: str) -> Floats:
        return np.asarray(rows @ self._tensors[f"{name}.weight"].T + self._tensors[f"{name}.bias"])

    def _norm(self, rows: Floats, name: str) -> Floats:
        scale = self._tensors[f"{name}.weight"]
        shift = self._tensors[f"{name}.bias"]
        return np.asarray(standardised(rows) * scale + shift)
