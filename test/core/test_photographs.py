"""Pictures as people save them, and damaged ones."""

import io
import struct
import zlib

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from toys import ROOT

from phier.core.errors import ImageError
from phier.core.images import read_image

PICTURE = np.array([[(255, 0, 0), (0, 204, 0)], [(0, 51, 255), (255, 255, 0)]], np.uint8).repeat(16, 0).repeat(24, 1)
FORMS = [
    *(("PNG", mode) for mode in ("RGB", "RGBA", "P")),
    *(("JPEG", mode) for mode in ("RGB", "CMYK")),
    *(("TIFF", mode) for mode in ("RGB", "CMYK")),
    ("GIF", "P"),
    ("BMP", "RGB"),
    ("WEBP", "RGBA"),
]


def saved(kind, mode, picture=PICTURE, **options):
    Image.fromarray(picture).convert(mode).save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


def check_is_the_picture(found):
    assert found.shape == PICTURE.shape
    assert np.abs(found.astype(int) - PICTURE)[8::16, 12::24].max() <= 6


@pytest.mark.parametrize(("kind", "mode"), FORMS)
def test_any_format_and_mode_under_any_extension(tmp_path, kind, mode):
    (tmp_path / "photo.jpg").write_bytes(saved(kind, mode))
    check_is_the_picture(read_image(tmp_path / "photo.jpg"))


@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, 1), (8, 3)])
def test_exif_rotation(orientation, turns):
    exif = Image.Exif()
    exif[0x0112] = orientation
    check_is_the_picture(read_image(io.BytesIO(saved("JPEG", "RGB", np.rot90(PICTURE, turns), exif=exif))))


def test_sixteen_bits():
    deep = PICTURE.astype(np.uint16) * 257
    check_is_the_picture(read_image(io.BytesIO(cv2.imencode(".png", deep[..., ::-1])[1])))
    grey = read_image(io.BytesIO(cv2.imencode(".png", deep[..., 1])[1]))
    assert np.array_equal(grey, PICTURE[..., [1, 1, 1]])


def test_an_oversized_picture_is_refused_from_its_header():
    Image.new("1", (9000, 9000)).save(buffer := io.BytesIO(), "PNG")
    with pytest.raises(ImageError, match="80 megapixels"):
        read_image(io.BytesIO(buffer.getvalue()[:100]))


def png_of_size(side):
    """The header alone."""
    header = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0)
    return saved("PNG", "RGB")[:12] + header + struct.pack(">I", zlib.crc32(header)) + saved("PNG", "RGB")[33:]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("content", "message"),
    [
        (saved("JPEG", "RGB")[:-60], "{} is cut short or damaged. Give a whole PNG, JPEG or the like"),
        (saved("PNG", "RGB")[:80], "{} is cut short or damaged. Give a whole PNG, JPEG or the like"),
        (b"", "{} is not an image, or is cut short. Give a whole PNG, JPEG or the like"),
        (png_of_size(10_000), "{} is 10000x10000, and the limit is 80 megapixels. Shrink it"),
        (png_of_size(60_000), "{} is larger than the limit of 80 megapixels. Shrink it"),
        (None, "cannot open {} (No such file or directory). Check the path"),
    ],
    ids=["cut jpeg", "cut png", "empty", "large", "huge", "missing"],
)
def test_a_bad_file_is_named_in_our_own_words(tmp_path, content, message):
    if content is not None:
        (tmp_path / "photo.png").write_bytes(content)
    with pytest.raises(ImageError) as refusal:
        read_image(tmp_path / "photo.png")
    assert str(refusal.value) == message.format(tmp_path / "photo.png")


@pytest.mark.parametrize("image", ["missing.png", __file__, np.zeros((4, 4, 3)), np.zeros((4, 4), np.uint8), None])
def test_what_is_no_image_is_refused(image):
    with pytest.raises(ImageError):
        read_image(image)


@pytest.mark.filterwarnings("ignore")
@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.sampled_from(FORMS), st.lists(st.tuples(st.integers(0, 400), st.integers(0, 255))), st.integers(0, 8000))
def test_any_damage_gives_a_picture_or_an_image_error(form, changes, length):
    content = bytearray(saved(*form))
    for place, value in changes:
        content[place % len(content)] = value
    try:
        picture = read_image(io.BytesIO(content[:length]))
    except ImageError:
        return
    assert (picture.dtype, picture.ndim, picture.shape[2]) == (np.uint8, 3, 3)


def test_an_iphones_heic_is_read_and_turned_once(tmp_path):
    photo = read_image(ROOT / "test/fixtures/media/photo.heic")
    assert np.abs(photo.astype(int) - read_image(ROOT / "examples/kitchen/kitchen.png")).mean() < 4
    (exif := Image.Exif())[274] = 6
    Image.fromarray(PICTURE).save(tmp_path / "portrait.heic", exif=exif.tobytes(), quality=-1, chroma=444)
    assert np.abs(read_image(tmp_path / "portrait.heic").astype(int) - np.rot90(PICTURE, -1)).max() <= 3
