"""The fields of depth and CameraInfo messages, as drivers send them."""

import gzip
import io
import struct
from itertools import groupby

import numpy as np
from PIL import Image

FRAME = "camera_color_optical_frame"


def depth_fields(values, encoding=None, padding=0, big_endian=False):
    rows = values.astype(values.dtype.newbyteorder(">" if big_endian else "<"), order="C").view(np.uint8)
    rows = np.pad(rows, ((0, 0), (0, padding)))
    encoding = encoding or {"uint16": "16UC1", "float32": "32FC1", "float64": "64FC1"}[values.dtype.name]
    height, width = values.shape
    sizes = {"height": height, "width": width, "step": rows.shape[1]}
    return sizes | {"encoding": encoding, "is_bigendian": int(big_endian), "data": rows.tobytes()}


def compressed_depth_fields(values):
    """As compressed_depth_image_transport, which keeps floats as inverse depth."""
    scale, offset, file = 100 * 101, 1 - 100 * 101 / 10, io.BytesIO()
    floats = values.dtype.kind == "f"
    Image.fromarray(np.nan_to_num(scale / values + offset).astype(np.uint16) if floats else values).save(file, "PNG")
    data = struct.pack("<iff", 0, scale, offset) + file.getvalue()
    return {"format": f"{'32FC1' if floats else '16UC1'}; compressedDepth png", "data": data}


def zstd_fields(image, pack=gzip.compress):
    """As zstd_image_transport, from the fields of an Image."""
    layout = (image[key] for key in ("height", "width", "is_bigendian", "step"))
    head = struct.pack("<IIBII", *layout, len(image["encoding"])) + image["encoding"].encode()
    return {"format": "zstd", "data": head + pack(image["data"])}


def rvl_fields(values):
    """As compressedDepth with the format rvl."""
    png = compressed_depth_fields(values)
    stored, numbers, last = np.asarray(Image.open(io.BytesIO(png["data"][12:]))).ravel().tolist(), [], 0
    runs = [[]] * bool(stored[0]) + [list(run) for _, run in groupby(stored, bool)]
    for run in runs + [[]] * (len(runs) % 2):
        numbers.append(len(run))
        for value in filter(None, run):
            numbers.append(2 * (value - last) if value >= last else 2 * (last - value) - 1)
            last = value
    nibbles = "".join(
        f"{int(digit) + 8 * bool(place):x}" for one in numbers for place, digit in [*enumerate(f"{one:o}")][::-1]
    )
    words = [int(nibbles[at : at + 8].ljust(8, "0"), 16) for at in range(0, len(nibbles), 8)]
    data = png["data"][:12] + np.array([*values.shape[::-1], *words], "<u4").tobytes()
    return {"format": png["format"].replace("png", "rvl"), "data": data}


def picture_file_fields(values, kind):
    Image.fromarray(values).save(file := io.BytesIO(), kind)
    return {"format": f"16UC1; {kind} compressed", "data": file.getvalue()}


def info_fields(shot):
    (fx, fy, cx, cy), (height, width) = shot.intrinsics, shot.depth.shape
    matrices = {"k": [fx, 0, cx, 0, fy, cy, 0, 0, 1], "p": [fx, 0, cx, 0, 0, fy, cy, 0, 0, 0, 1, 0]}
    return {"height": height, "width": width} | {name: np.array(values, float) for name, values in matrices.items()}
