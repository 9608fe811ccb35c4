"""A bag's files, or parts. Each is read by itself, so the damage of one costs nothing of the others."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from tempfile import NamedTemporaryFile

import yaml

from phier.core.errors import DatasetError
from phier.core.yaml_text import load_yaml
from phier.data.recordings import mcap_file, ros1_file, sqlite_file
from phier.data.recordings.chunks import unpack
from phier.data.recordings.frame import Damage
from phier.data.recordings.message import BrokenPartError, Message
from phier.data.ros_transports import ZSTD_MAGIC

METADATA = "metadata.yaml"
_PART = re.compile(r"[^.].*\.(mcap|db3|bag)(\.zstd|\.active)?", re.IGNORECASE)
_READERS = {
    mcap_file.MAGIC: mcap_file.read_mcap,
    ros1_file.MAGIC: ros1_file.read_ros1,
    sqlite_file.MAGIC: sqlite_file.read_sqlite,
}


def read_messages(source: Path, with_cameras: bool = False) -> Iterator[Message | Damage]:
    """The images in the order of recording; `with_cameras`, also what tells of their cameras."""
    for part in _parts(source.parent if source.name == METADATA else source):
        count = 0
        try:
            for item in _read_part(part):
                if isinstance(item, Damage):
                    yield Damage(f"{part} {item.warning}")
                elif item.is_image or with_cameras:
                    count += item.is_image
                    yield item
        except BrokenPartError as error:
            yield Damage(f"{part} {error}" + (f" after {count} images" if count else ""))
        except FileNotFoundError:
            yield Damage(f"{part} is missing")
        except OSError as error:
            yield Damage(f"{part} cannot be read ({error.strerror})")


def _parts(source: Path) -> list[Path]:
    if source.is_file():
        return [source]
    found = {path.name for path in source.glob("*") if path.is_file() and _PART.fullmatch(path.name)}
    # A recorder compresses each part when it is done, and then removes the original.
    names = {name.removesuffix(".zstd") for name in (*found, *_listed(source / METADATA))}
    if not names:
        raise DatasetError(
            f"there is no bag at {source}. Give a rosbag2 folder, or a file ending in .mcap, .db3 or .bag"
        )
    ordered = sorted(names, key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(20), name))
    return [source / (f"{name}.zstd" if name not in found and f"{name}.zstd" in found else name) for name in ordered]


def _listed(metadata: Path) -> list[str]:
    """All that the metadata is needed for is to tell which parts are gone."""
    try:
        paths = load_yaml(metadata)["rosbag2_bagfile_information"]["relative_file_paths"]
        return [PureWindowsPath(path).name for path in paths] if isinstance(paths, list) else []
    except (OSError, LookupError, TypeError, ValueError, yaml.YAMLError):
        return []


def _read_part(part: Path) -> Iterator[Message | Damage]:
    with part.open("rb") as stream:
        start = stream.read(max(map(len, _READERS)))
        if start.startswith(ZSTD_MAGIC):
            stream.seek(0)
            with NamedTemporaryFile() as unpacked:
                yield from _read_container(Path(unpacked.name), unpack(stream, "zstd", unpacked).read(len(start)))
        else:
            yield from _read_container(part, start)


def _read_container(file: Path, start: bytes) -> Iterator[Message | Damage]:
    for magic, read in _READERS.items():
        if start.startswith(magic):
            return read(file)
    raise BrokenPartError("is no MCAP, sqlite3 or ROS 1 bag file" if start else "holds nothing readable")
