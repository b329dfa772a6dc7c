"""Utterances embedded by a pretrained wav2vec2. It needs the `wav2vec2` extra and the model's weights.

The model is not causal, so it hears each utterance once that has ended. Our own network still finds the utterances and
their phonemes, whose boundaries a model trained with CTC does not keep in place.
"""

import hashlib

import msgspec
import numpy as np
import torch

from cell_protocol.errors import CellError
from cell_protocol.messages.hearing import Utterance

DIMENSIONS = 128  # a random projection keeps cosines nearly as they were, and a search takes time in proportion
FRAME_SAMPLES, WINDOW_SAMPLES = 320, 400


class Wav2Vec2Embedder:
    def __init__(self, source: str) -> None:
        """`source` is a model's name on the Hugging Face hub, or a folder."""
        try:
            from transformers import Wav2Vec2Model
        except ImportError as error:
            raise CellError("wav2vec2 needs an extra: pip install 'cell[wav2vec2]'") from error
        try:
            self.model, loading = Wav2Vec2Model.from_pretrained(source, use_safetensors=True, output_loading_info=True)
        except (OSError, RuntimeError, ValueError) as error:
            raise CellError(f"cannot load wav2vec2 from {source}: {error}") from error
        if set(loading["missing_keys"]) - {"masked_spec_embed"}:  # they would be left random
            raise CellError(f"{source} does not hold a wav2vec2 model")
        layers = self.model.encoder.layers
        self.model.encoder.layers = layers[: max(1, 2 * len(layers) // 3)]  # later ones turn from sounds to spelling
        shape = self.model.config.hidden_size, DIMENSIONS
        self.projection = np.random.RandomState(0).normal(size=shape).astype(np.float32)  # this stream never changes
        weights = b"".join(values.detach().numpy().tobytes() for values in self.model.encoder.layers[-1].parameters())
        self.name = f"wav2vec2-{hashlib.sha256(weights).hexdigest()[:8]}"

    @torch.inference_mode()
    def embedded(self, utterance: Utterance) -> Utterance:
        sound = utterance.sound.astype(np.float32)
        sound = (sound - sound.mean()) / (sound.std() + 1e-5)
        margin = (WINDOW_SAMPLES - FRAME_SAMPLES) // 2  # centres each window on its frame
        padded = np.pad(sound, (margin, margin + FRAME_SAMPLES))
        hidden = self.model(torch.from_numpy(padded)[None]).last_hidden_state[0].numpy()
        frames = hidden[: len(utterance.embedding)] @ self.projection
        frames /= np.linalg.norm(frames, axis=1, keepdims=True) + 1e-9
        model = msgspec.structs.replace(utterance.model, name=f"{utterance.model.name}+{self.name}")
        return msgspec.structs.replace(utterance, model=model, embedding=frames.astype(np.float16))
