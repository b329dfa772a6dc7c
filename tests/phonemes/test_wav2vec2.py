import numpy as np
import pytest

from cell.perception import perceive
from cell.running.launcher import DEMO
from cell_media.sound import sound_messages
from cell_protocol.errors import CellError
from cell_protocol.messages.base import Recording
from cell_protocol.settings import PhonemeSettings, Settings

transformers = pytest.importorskip("transformers")


def utterance(wav2vec2):
    messages = sound_messages(Recording(id="r"), DEMO / "probes/01.opus")
    percepts = perceive(messages, Settings(phonemes=PhonemeSettings(wav2vec2=wav2vec2)))
    return next(found for speech in percepts for found in speech.utterances)


def test_a_model_from_a_folder_replaces_the_embedding_and_the_name(tmp_path):
    config = transformers.Wav2Vec2Config(
        hidden_size=32, num_hidden_layers=2, num_attention_heads=2, intermediate_size=32, conv_dim=(8,) * 7
    )
    transformers.Wav2Vec2Model(config).save_pretrained(tmp_path)
    own, other = utterance(None), utterance(str(tmp_path))
    assert other.model.name != own.model.name
    assert other.embedding.shape == (len(own.embedding), 128)
    np.testing.assert_allclose(np.linalg.norm(other.embedding.astype(float), axis=1), 1, atol=0.01)
    np.testing.assert_array_equal(other.phonemes, own.phonemes)


def test_a_folder_without_a_model_is_named(tmp_path):
    with pytest.raises(CellError, match="cannot load wav2vec2"):
        utterance(str(tmp_path))
