import sys

import numpy as np
import pytest

from cell_protocol.errors import CellError
from cell_protocol.settings import Settings, VisionSettings
from cell_vision.dinov2 import Dinov2VisionService
from cell_vision.service import VisionService
from tests.vision.drawing import GREEN, RED, picture, play, silhouette


def settings(source):
    return Settings(vision=VisionSettings(dinov2=str(source)))


@pytest.fixture
def folder(tmp_path):
    transformers = pytest.importorskip("transformers")
    tiny = transformers.Dinov2Config(hidden_size=16, num_hidden_layers=1, num_attention_heads=2, patch_size=14)
    transformers.Dinov2Model(tiny).half().save_pretrained(tmp_path)
    return tmp_path


def test_without_its_extra_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(CellError, match=r"\.\[dinov2\]"):
        VisionService(settings("anywhere"))


def test_appearance_comes_first_and_follows_the_object_not_its_place(folder, capfd):
    capfd.readouterr()
    service = Dinov2VisionService(settings(folder))
    assert capfd.readouterr() == ("", "")
    rows = []
    for at, colour in (((60, 60), RED), ((100, 96), RED), ((60, 60), GREEN)):
        (scene,) = play(service, [picture((silhouette("boot", at=at), colour))])
        channels = scene.view_sets[0].channels
        assert [channel.name for channel in channels] == ["appearance", "shape", "colour", "texture"]
        rows.append(channels[0].values[0])
    here, there, other = rows
    assert np.linalg.norm(here - there) < np.linalg.norm(here - other) / 5


def test_a_damaged_or_absent_model_is_named(folder):
    weights = folder / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:1000])
    (folder / "empty").mkdir()
    for source in (folder, folder / "empty"):
        with pytest.raises(CellError, match=f"cannot load DINOv2 from {source}"):
            VisionService(settings(source))


def test_a_mistyped_folder_is_not_taken_for_a_name_on_the_hub(tmp_path):
    with pytest.raises(CellError, match="it is not a folder"):
        VisionService(settings(tmp_path / "nowhere"))


def test_missing_weights_are_not_left_random(folder):
    config = folder / "config.json"
    deeper = pytest.importorskip("transformers").Dinov2Config(
        hidden_size=16, num_hidden_layers=2, num_attention_heads=2
    )
    deeper.to_json_file(config)
    with pytest.raises(CellError, match=r"lacks \d+ of DINOv2's weights"):
        VisionService(settings(folder))
