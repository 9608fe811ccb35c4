"""Encode a picture as camera drivers do, from the encodings' definitions and without the product's tables."""

import re

import numpy as np

ENCODINGS = [
    *(f"{name}{bits}" for name in ("rgb", "rgba", "bgr", "bgra", "mono") for bits in (8, 16)),
    *(f"bayer_{pattern}{bits}" for pattern in ("rggb", "bggr", "gbrg", "grbg") for bits in (8, 16)),
    *("yuv422", "uyvy", "yuv422_yuy2", "yuyv", "nv12", "nv21", "nv24"),
]
RGB_TO_YUV = np.array([[65.481, 128.553, 24.966], [-37.797, -74.203, 112.0], [112.0, -93.786, -18.214]]) / 255


def encode(picture, encoding, padding=0, big_endian=False):
    """The fields of a sensor_msgs/Image."""
    height, width, _ = picture.shape
    y, u, v = np.moveaxis((picture @ RGB_TO_YUV.T + [16, 128, 128]).round().astype(np.uint8), -1, 0)
    if encoding in ("yuv422", "uyvy"):
        planes = [np.dstack([u[:, ::2], y[:, ::2], v[:, ::2], y[:, 1::2]])]
    elif encoding in ("yuv422_yuy2", "yuyv"):
        planes = [np.dstack([y[:, ::2], u[:, ::2], y[:, 1::2], v[:, ::2]])]
    elif encoding.startswith("nv"):
        chroma = np.dstack([v, u] if encoding == "nv21" else [u, v])
        planes = [y, chroma if encoding == "nv24" else chroma[::2, ::2]]
    else:
        name, bits = re.fullmatch(r"(\D+)(\d+)", encoding).groups()
        values = _channels(picture, name)
        # The two bytes differ, so that a wrong byte order shows.
        planes = [values if bits == "8" else (values.astype(int) * 256 + 77).astype(">u2" if big_endian else "<u2")]
    rows = [np.frombuffer(plane.tobytes(), np.uint8).reshape(len(plane), -1) for plane in planes]
    padded = [
        np.pad(row, ((0, 0), (0, padding * row.shape[1] // rows[0].shape[1])), constant_values=201) for row in rows
    ]
    data = b"".join(plane.tobytes() for plane in padded)
    return {
        "height": height,
        "width": width,
        "encoding": encoding,
        "is_bigendian": int(big_endian),
        "step": padded[0].shape[1],
        "data": data,
    }


def _channels(picture, name):
    if name == "mono":
        return picture[..., 1]
    if name.startswith("bayer"):
        mosaic = np.empty(picture.shape[:2], np.uint8)
        for index, colour in enumerate(name[-4:]):
            mosaic[index // 2 :: 2, index % 2 :: 2] = picture[index // 2 :: 2, index % 2 :: 2, "rgb".index(colour)]
        return mosaic
    with_alpha = np.dstack([picture, np.full(picture.shape[:2], 255, np.uint8)])
    return with_alpha[..., ["rgba".index(channel) for channel in name]]
