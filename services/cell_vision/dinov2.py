"""Vision led by one more channel, `appearance`, from a pretrained DINOv2. It needs the `dinov2` extra."""

from dataclasses import replace

import cv2
import msgspec
import numpy as np
import torch

from cell_media import pretrained
from cell_protocol.messages.base import Array
from cell_protocol.settings import Settings, VisionSettings
from cell_vision.histograms import unit
from cell_vision.service import VisionService
from cell_vision.views import Descriptor, Eye

DEFAULT_MODEL = "facebook/dinov2-small"
_SIDE = 224  # as it was trained; at half of this it confuses kinds that look alike
_MARGIN = 1.15
_MEAN = np.array([0.485, 0.456, 0.406], np.float32)  # of ImageNet, which the model's inputs are scaled by
_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32)


class Dinov2VisionService(VisionService):
    """The vision service as it is when `vision.dinov2` is set, for running in the default one's place."""

    def __init__(self, settings: Settings) -> None:
        vision = VisionSettings(dinov2=settings.vision.dinov2 or DEFAULT_MODEL)
        super().__init__(msgspec.structs.replace(settings, vision=vision))


def with_appearance(eye: Eye, source: str) -> Eye:
    """The new channel comes first, since memory tries the first channel first."""
    model = pretrained.load("DINOv2", source)
    patches = _SIDE // model.config.patch_size

    @torch.inference_mode()
    def describe(pixels: Array, mask: Array) -> Array:
        """The mean of the patches' tokens, each as far as the object covers it."""
        picture, cover = _cut_out(pixels, mask)
        tokens = model(pixel_values=torch.from_numpy(picture).permute(2, 0, 1)[None]).last_hidden_state[0, 1:]
        return unit(cv2.resize(cover, (patches, patches), interpolation=cv2.INTER_AREA).ravel() @ tokens.numpy())

    appearance = Descriptor("appearance", f"dinov2-patches-{pretrained.fingerprint(model)}", "cosine", describe)
    return replace(eye, descriptors=(appearance, *eye.descriptors))


def _cut_out(pixels: Array, mask: Array) -> tuple[Array, Array]:
    """The object alone in the middle of a grey square, so that the table is no part of its looks. Also its mask."""
    left, top, width, height = cv2.boundingRect(mask)
    zoom = _SIDE / (_MARGIN * max(width, height))
    shift = (_SIDE - 1) / 2 - zoom * np.array([left + (width - 1) / 2, top + (height - 1) / 2])
    onto_square = np.column_stack([zoom * np.eye(2), shift])

    def moved(values: Array, beyond: int) -> Array:
        return cv2.warpAffine(values, onto_square, (_SIDE, _SIDE), flags=cv2.INTER_CUBIC, borderMode=beyond)

    cover = moved(mask.astype(np.float32), cv2.BORDER_CONSTANT).clip(0, 1)
    return moved((pixels / np.float32(255) - _MEAN) / _DEVIATION, cv2.BORDER_REPLICATE) * cover[..., None], cover
