"""Photographs as small, upright RGB arrays."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import PIL.Image
import PIL.ImageOps

from cell_media.files import File, MediaError, opened
from cell_media.limits import MAX_PICTURE_PIXELS
from cell_protocol.messages.base import Array

LONGEST_SIDE = 320
_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "GIF", "PPM", "AVIF", "HEIF")
_SUFFIXES = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".bmp", ".tif", ".tiff", ".gif"),
    *(".ppm", ".pgm", ".avif", ".heic", ".heif", ".hif"),
}
_BACKDROP = (128, 128, 128, 255)
"""Behind transparent pixels: both white and black objects stand out from it."""


def pictures_in(folder: Path) -> list[Path]:
    """A folder's pictures, without the hidden files and notes that lie beside them."""
    try:
        files = sorted(path for path in folder.iterdir() if not path.name.startswith(".") and not path.is_dir())
    except OSError as error:
        raise MediaError(folder, f"cannot be read ({error.strerror})") from error
    pictures = [path for path in files if path.suffix.lower() in _SUFFIXES or (path.is_file() and is_still(path))]
    if not pictures:
        raise MediaError(folder, "holds no pictures (JPEG, PNG, HEIC or WebP; folders inside it are not searched)")
    return pictures


def is_still(file: File) -> bool:
    """Whether it is meant to be a picture, by its name or else its content."""
    if isinstance(file, str | Path) and Path(file).suffix.lower() in _SUFFIXES:
        return True
    try:
        with _picture(file):
            return True
    except MediaError as error:
        return "pixels" in error.cause


def check_still(file: File) -> None:
    """Refuse a picture whose header is unreadable or past the limit."""
    with _picture(file):
        pass


def read_still(file: File) -> Array:
    with _picture(file) as stored:
        stored.draft("RGB", (2 * LONGEST_SIDE, 2 * LONGEST_SIDE))  # JPEG can decode at a fraction of its size
        PIL.ImageOps.exif_transpose(stored, in_place=True)
        picture = stored
        if picture.mode.startswith("I"):  # converting would clip 16-bit grey to white
            picture = PIL.Image.fromarray((np.asarray(picture) >> 8).clip(0, 255).astype(np.uint8))
        picture = picture.convert("RGBA" if picture.has_transparency_data else "RGB")
        picture.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
        if picture.mode == "RGBA":
            picture = PIL.Image.alpha_composite(PIL.Image.new("RGBA", picture.size, _BACKDROP), picture).convert("RGB")
        return np.array(picture)


@functools.cache
def _register_heif() -> None:
    import pillow_heif

    pillow_heif.register_heif_opener(thumbnails=False)


@contextmanager
def _picture(file: File) -> Iterator[PIL.Image.Image]:
    _register_heif()
    too_large = MediaError(file, f"has more than the limit of {MAX_PICTURE_PIXELS:,} pixels")
    with opened(file) as stream:
        try:
            picture = PIL.Image.open(stream, formats=_FORMATS)
            if picture.width * picture.height > MAX_PICTURE_PIXELS:
                raise too_large
            yield picture
        except PIL.Image.DecompressionBombError:
            raise too_large from None
        except PIL.UnidentifiedImageError:
            raise MediaError(file, "is not a picture (JPEG, PNG, HEIC or WebP)") from None
        except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:  # each decoder has its own
            raise MediaError(file, f"cannot be decoded as a picture ({error})") from error
