"""An export's files: which image goes with which labels, and in which split."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import NamedTuple
from urllib.parse import unquote

from phier.core.errors import DatasetError
from phier.core.images import PICTURES

_SPLITS = {"train": "train", "training": "train", "val": "val", "valid": "val", "validation": "val", "test": "test"}
_SPLIT_FOLDER = re.compile(
    rf"(obj_|images_)?({'|'.join(_SPLITS)})(_?\d+|[_-]?(data|set|images|labels))?", re.IGNORECASE
)


class Match(NamedTuple):
    name: str  # as the labels have it
    file: Path | None = None
    fit: tuple[int, ...] = ()  # the larger is the better


class Export:
    def __init__(self, source: Path, images: Path | None, scratch: Path) -> None:
        """`source` is a folder, or one file. `scratch` is a folder for images that are inside the labels' files."""
        self.source, self.scratch = source, scratch
        self.root = _root(source if source.is_dir() else source.parent)
        self.image_folder = images.resolve() if images else self.root

    def files(self, suffix: str) -> list[Path]:
        """Those that the user means."""
        return [one for one in self._given if one.suffix.lower() == suffix]

    @cached_property
    def _given(self) -> list[Path]:
        return [self.source] if self.source.is_file() else files_in(self.source)

    @cached_property
    def _by_stem(self) -> dict[str, list[Path]]:
        by_stem: dict[str, list[Path]] = {}
        for file in files_in(self.image_folder):
            by_stem.setdefault(file.stem, []).append(file)
        return by_stem

    def pictures(self, stem: str | None = None) -> list[Path]:
        """All, or those of one name."""
        groups = self._by_stem.values() if stem is None else [self._by_stem.get(stem, [])]
        return [one for some in groups for one in some if one.suffix.lower() in PICTURES]

    def image_named(self, written: str, labels: Path) -> Match:
        """By the end of a path in the file `labels`: its start is often that of the labelling tool's server."""
        decoded = unquote(written.rpartition("?d=")[2].partition("?")[0])  # Label Studio writes addresses
        uploaded = re.sub(r"(?<![^/\\])[0-9a-f]{8}-(?=[^/\\]+$)", "", decoded)  # and puts a prefix on uploads
        for parts in (re.split(r"[/\\]", path) for path in (written, decoded, uploaded)):
            if files := [one for one in self._by_stem.get(Path(parts[-1]).stem, ()) if one.name == parts[-1]]:
                return _best(written, labels, {file: self._fit(file, parts, labels) for file in files})
        return Match(written)

    def image_of(self, labels: Path, written: str = "") -> Match:
        """Of a file that labels one image. That has its name, unless only the path that is `written` in it leads on."""
        name, folders = PureWindowsPath(written).name, set(labels.parent.parts)
        meant = [one for one in self.pictures(labels.stem) if one.name == name] or self.pictures(labels.stem)
        files = meant or [one for one in self.pictures(Path(name).stem) if one.name == name]
        fits = {
            one: (bool(meant), -len(folders ^ set(one.parent.parts)), "images" in str(one.parent).lower())
            for one in files
        }
        return _best(name or labels.stem, labels, fits) if fits else Match(name or labels.stem)

    def _fit(self, file: Path, parts: list[str], labels: Path) -> tuple[int, ...]:
        """How many of the path's last parts it has, and whether it lies where a tool would put it."""
        shared = max(count for count in range(1, len(parts) + 1) if list(file.parts[-count:]) == parts[-count:])
        base, split = Path(*file.parts[:-shared]), split_named(labels.stem) or split_of_folders(labels.parent.name)
        is_subset = base.name.lower() == labels.stem.removeprefix("instances_").lower()
        in_split = split is not None and split == split_of_folders(*reversed(file.parts[-3:-1]))
        return (
            shared,
            is_subset,
            base == labels.parent,
            in_split,
            base.name == labels.parent.name,
            base.name == "images",
        )

    def split_of(self, labels: Path, image: Match) -> str | None:
        """Of one image, by its folders, or else by a list such as ImageSets/Main/val.txt."""
        files = (one for one in (labels, image.file) if one and one.is_relative_to(self.root))
        folders = (name for one in files for name in one.relative_to(self.root).parts[:-1])
        return split_of_folders(*folders) or self._listed.get(labels.stem)

    @cached_property
    def _listed(self) -> dict[str, str]:
        lists = (one for one in files_in(self.root) if one.suffix == ".txt" and one.stem.lower() in _SPLITS)
        return {
            name.stem if name.suffix.lower() in PICTURES else name.name: _SPLITS[file.stem.lower()]
            for file in lists
            for name in map(PureWindowsPath, read_lines(file))
        }


def _root(folder: Path) -> Path:
    """That of the whole export, if the user named only the folder of its labels, or labels/train."""
    if folder.name.lower() == "annotations":
        return folder.parent
    labels = folder.parent if split_of_folders(folder.name) else folder
    is_part = labels.name.lower() == "labels" and not any(one.suffix.lower() in PICTURES for one in files_in(folder))
    return labels.parent if is_part else folder


def split_of_folders(*names: str) -> str | None:
    """By the first that is named as train2017 or obj_train_data are, and test_tubes is not."""
    return next((split_named(found[2]) for name in names if (found := _SPLIT_FOLDER.fullmatch(name))), None)


def split_named(name: str) -> str | None:
    """By the first word that is a split's, as in instances_val2017."""
    return next((_SPLITS[word] for word in re.findall(r"[a-z]+", name.lower()) if word in _SPLITS), None)


def read_lines(file: Path) -> list[str]:
    try:
        return [line.strip() for line in file.read_text(encoding="utf-8-sig").splitlines()]
    except UnicodeDecodeError as error:
        raise DatasetError(f"{file} is not UTF-8 text. Save it as UTF-8") from error


def files_in(folder: Path) -> list[Path]:
    return sorted(
        path
        for path in folder.rglob("*")
        if path.is_file() and not any(part.startswith((".", "__MACOSX")) for part in path.relative_to(folder).parts)
    )


def _best(name: str, labels: Path, fits: Mapping[Path, tuple[int, ...]]) -> Match:
    best = max(fits.values())
    first, *others = (file for file, fit in fits.items() if fit == best)
    if others:
        raise DatasetError(f"{labels}: {name} may be {first} or {others[0]}. Name its folder with --images")
    return Match(name, first, best)
