import io
import struct
import zlib

import numpy as np
import PIL.Image
import pillow_heif
import pytest

from cell_media.pictures import image_messages
from cell_protocol.errors import CellError
from cell_protocol.messages.base import Recording
from tests.media.making import corner_picture, encode, save_views, sweep

pillow_heif.register_heif_opener()


def decode(source, *span, **options):
    return list(image_messages(Recording(id="r"), source, *span, **options))


def near(pixels, expected):
    return pixels.shape == expected.shape and np.abs(pixels.astype(int) - expected).mean() < 5


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "heic"])
def test_a_photograph_taken_sideways_comes_upright_and_small(tmp_path, suffix):
    exif = PIL.Image.Exif()
    exif[0x0112] = 6  # to be turned clockwise
    PIL.Image.fromarray(np.rot90(corner_picture(480, 360))).save(tmp_path / f"a.{suffix}", exif=exif.tobytes())
    (image,) = decode(io.BytesIO((tmp_path / f"a.{suffix}").read_bytes()))
    assert (image.time, image.first, image.last) == (None, True, True)
    assert near(image.pixels, corner_picture(320, 240))


def test_grey_deep_and_transparent_pictures(tmp_path):
    pictures = {
        100: np.full((8, 8), 100, np.uint8),
        156: np.full((8, 8), 40_000, np.uint16),
        128: np.full((8, 8, 4), (255, 0, 0, 0), np.uint8),
    }
    for shade, pixels in pictures.items():
        PIL.Image.fromarray(pixels).save(tmp_path / "a.png")
        assert np.array_equal(decode(tmp_path / "a.png")[0].pixels, np.full((8, 8, 3), shade))


def test_names_copies_and_clutter_in_a_folder_make_no_difference(tmp_path):
    save_views(tmp_path / "toy", [100, 150, 200])
    before = [image.pixels[0, 0, 0] for image in decode(tmp_path / "toy")]
    (tmp_path / "toy/100.png").rename(tmp_path / "toy/z")
    (tmp_path / "toy/copy.PNG").write_bytes((tmp_path / "toy/150.png").read_bytes())
    for clutter in (".DS_Store", "._200.png", "Thumbs.db", "notes.txt"):
        (tmp_path / "toy" / clutter).write_text("clutter")
    assert [image.pixels[0, 0, 0] for image in decode(tmp_path / "toy")] == before
    assert sorted(before) == [100, 150, 200]


@pytest.mark.parametrize("rotation", [0, 90, 180, -90])
def test_a_phone_video_comes_upright(tmp_path, rotation):
    stored = np.rot90(corner_picture(), -rotation // 90)
    path = encode(tmp_path / "a.mp4", frames=[(0, stored), (0.1, stored)], rotation=rotation)
    assert near(decode(path)[0].pixels, corner_picture())


def test_frames_are_chosen_by_their_timestamps(tmp_path):
    times = [*np.arange(0, 2, 0.02), *np.arange(2, 4, 0.25)]
    path = encode(tmp_path / "a.mp4", frames=[(time, corner_picture(shade=50 + 50 * time)) for time in times])
    images = decode(path, 1.5, 3.0)
    assert [image.time for image in images] == pytest.approx([1.5, 1.6, 1.7, 1.8, 1.9, 2, 2.25, 2.5, 2.75])
    assert all(abs(image.pixels[4, 4, 0] - (50 + 50 * image.time)) < 5 for image in images)
    assert [(image.pixels, image.first, image.last) for image in decode(path, 9.0)] == [(None, True, True)]
    with pytest.raises(CellError, match="longer than the limit"):
        decode(path, max_seconds=1)


def test_bad_pictures_name_their_cause(tmp_path):
    PIL.Image.fromarray(corner_picture()).save(tmp_path / "whole.png")
    whole = (tmp_path / "whole.png").read_bytes()
    header = b"IHDR" + struct.pack(">II", 30_000, 30_000) + whole[24:29]
    (tmp_path / "huge").write_bytes(whole[:12] + header + struct.pack(">I", zlib.crc32(header)) + whole[33:])
    (tmp_path / "cut.png").write_bytes(whole[:70])
    (tmp_path / "text.jpg").write_text("text")
    (tmp_path / "folder").mkdir()
    encode(tmp_path / "sound.m4a", sweep(0.2, 48_000))
    causes = {"huge": "limit", "cut.png": "cannot be decoded", "text.jpg": "not a picture", "folder": "no pictures"}
    for name, cause in (causes | {"sound.m4a": "no video", "none": "does not exist"}).items():
        with pytest.raises(CellError, match=f"{name}: .*{cause}"):
            decode(tmp_path / name)
