"""Vision with one more channel, `appearance`, from a pretrained DINOv2. It needs the `dinov2` extra and the weights."""

from dataclasses import replace

import cv2
import msgspec
import numpy as np
import torch

from cell_protocol.errors import CellError
from cell_protocol.messages.base import Array
from cell_protocol.settings import Settings, VisionSettings
from cell_vision.histograms import unit
from cell_vision.service import VisionService
from cell_vision.views import Descriptor, Eye, digest

DEFAULT_MODEL = "facebook/dinov2-small"
_SIDE = 112  # eight patches of 14 pixels
_MARGIN = 1.15
_MEAN = np.array([0.485, 0.456, 0.406], np.float32)  # of ImageNet, which the model's inputs are scaled by
_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)


class Dinov2VisionService(VisionService):
    """The vision service as it is when `vision.dinov2` is set, for running in the default one's place."""

    def __init__(self, settings: Settings) -> None:
        vision = VisionSettings(dinov2=settings.vision.dinov2 or DEFAULT_MODEL)
        super().__init__(msgspec.structs.replace(settings, vision=vision))


def with_appearance(eye: Eye, source: str) -> Eye:
    """`source` is a model's name on the Hugging Face hub, or a folder."""
    try:
        from transformers import Dinov2Model
    except ImportError as error:
        raise CellError("DINOv2 needs an extra: pip install 'cell[dinov2]'") from error
    try:
        model, loading = Dinov2Model.from_pretrained(source, use_safetensors=True, output_loading_info=True)
    except (OSError, RuntimeError, ValueError) as error:
        raise CellError(f"cannot load DINOv2 from {source}: {error}") from error
    if loading["missing_keys"]:  # they would be left random
        raise CellError(f"{source} does not hold a DINOv2 model")

    @torch.inference_mode()
    def describe(pixels: Array, mask: Array) -> Array:
        batch = torch.from_numpy(_cut_out(pixels, mask).transpose(2, 0, 1)[None])
        return unit(model(pixel_values=batch).pooler_output[0].numpy())

    weights = digest(*(values.detach().numpy().tobytes() for values in model.layernorm.parameters()))
    return replace(
        eye, descriptors=(*eye.descriptors, Descriptor("appearance", f"dinov2-{weights}", "cosine", describe))
    )


def _cut_out(pixels: Array, mask: Array) -> Array:
    """The object alone in the middle of a grey square, so that the table is no part of what it looks like."""
    left, top, width, height = cv2.boundingRect(mask)
    alone = ((pixels / np.float32(255) - _MEAN) / _DEVIATION * mask[..., None])[top : top + height, left : left + width]
    side = round(_MARGIN * max(width, height))
    down, across = (side - height) // 2, (side - width) // 2
    square = np.pad(alone, ((down, side - height - down), (across, side - width - across), (0, 0)))
    return cv2.resize(square, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA if side > _SIDE else cv2.INTER_LINEAR)
