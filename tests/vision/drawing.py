"""Flat toys on flat tables, and playing them to the service."""

import cv2
import numpy as np

from cell_protocol.messages.base import Recording
from cell_protocol.messages.seeing import Image

RED, GREEN, BLUE, TABLE = (210, 40, 40), (40, 170, 60), (40, 70, 210), (185, 185, 180)
_ROUND = np.exp(2j * np.pi * np.arange(60) / 60)
OUTLINES = {
    "disc": _ROUND,
    "star": _ROUND[::6] * np.tile([1, 0.45], 5),
    "boot": np.array([-0.6 - 0.9j, 0 - 0.9j, 0 + 0.3j, 0.8 + 0.3j, 0.8 + 0.8j, -0.6 + 0.8j]),
}


def silhouette(kind, at=(80, 80), size=40, turn=0.0, stretch=1.0, shape=(160, 160)):
    outline = OUTLINES[kind]
    points = (outline.real * stretch + 1j * outline.imag) * size * np.exp(1j * turn) + complex(*at)
    corners = np.column_stack([points.real, points.imag]).round().astype(np.int32)
    return cv2.fillPoly(np.zeros(shape, np.uint8), [corners], 1)


def picture(*toys, seed=0):
    """Each toy is a mask and a colour, or a picture of its pattern."""
    pixels = np.ones((*(toys[0][0].shape if toys else (160, 160)), 3)) * TABLE
    for mask, colour in toys:
        pixels = np.where(mask[..., None], colour, pixels)
    return (pixels + np.random.default_rng(seed).normal(0, 2, pixels.shape)).clip(0, 255).astype(np.uint8)


def play(service, pictures, rate=None, name="recording", first=True, last=True, live=False):
    """Stills, or a film of `rate` pictures a second."""
    images = [
        Image(
            recording=Recording(id=name, live=live),
            pixels=pixels,
            time=n / rate if rate else None,
            first=first and n == 0,
            last=last and n == len(pictures) - 1,
        )
        for n, pixels in enumerate(pictures)
    ]
    return [reply for image in images for reply in service.handle(image)]
