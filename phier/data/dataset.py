"""A dataset: images, each with the facts known about it."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Literal

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError, field_validator

from phier.core.depth import Numbers, Vector
from phier.core.errors import DatasetError, QueryError
from phier.core.instance import Box
from phier.core.query import Fact, name_words, parse_query
from phier.core.settings import validate
from phier.data.label_csv import check_model_key, read_label_csv
from phier.data.row_geometry import read_geometry
from phier.storage.dataset_folder import CSV_FILE, JSONL_FILE, read_info

Split = Literal["train", "val", "test"]


_BOXES: TypeAdapter[Box | list[Box]] = TypeAdapter(Box | list[Box], config=ConfigDict(allow_inf_nan=False))


class _Masks(BaseModel):
    image: str
    values: dict[str, int]


class _Row(BaseModel):
    """A line of labels.jsonl. Other keys are the user's own, and are left alone."""

    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)

    image: str  # with no constraint, under which pydantic would refuse a name that is not UTF-8
    facts: dict[str, bool | None]
    hidden_facts: dict[str, bool | None] = {}
    group: str | None = None
    split: Split | None = None
    model_labelled: str | bool | None = None  # the model's name
    boxes: dict[str, object] = {}  # checked by _merge_boxes
    masks: _Masks | None = None
    attributes: dict[str, dict[str, str]] = {}
    depth: object = None  # these four are checked by read_geometry
    depth_scale: object = None
    intrinsics: object = None
    up: object = None

    @field_validator("split", mode="before")
    @classmethod
    def _any_case(cls, value: object) -> object:
        return value.strip().lower() or None if isinstance(value, str) else value


@dataclass
class Sample:
    image: Path
    facts: dict[Fact, bool] = field(default_factory=dict)  # a fact that is not here is unlabelled, not false
    hidden_facts: dict[Fact, bool] = field(default_factory=dict)  # known but out of sight: trained on, never scored
    group: str | None = None
    split: Split | None = None
    boxes: dict[str, Box] = field(default_factory=dict)
    numbered_boxes: dict[str, Box] = field(default_factory=dict)  # of cup#1, cup#2: no name has one box to learn from
    absent: set[str] = field(default_factory=set)  # the names that are known not to be in the picture
    mask_image: Path | None = None  # one value a pixel
    mask_values: dict[str, int] = field(default_factory=dict)  # an object with no pixel is known to be out of sight
    attributes: dict[str, dict[str, str]] = field(default_factory=dict)  # by object: colour, material, state
    depth: Path | None = None  # a 16-bit PNG. These four are as `Model.look` takes them
    intrinsics: Numbers | None = None
    up: Vector | None = None
    depth_scale: float | None = None
    model_labelled: set[Fact | str] = field(default_factory=set)  # facts, and names of boxes, that only a model gave

    def boxes_by_name(self) -> dict[str, list[Box]]:
        """All of each name's boxes, in whichever form they were written. An absent name has none."""
        listed: dict[str, list[Box]] = {name: [] for name in sorted(self.absent)}
        for name, box in (self.boxes | self.numbered_boxes).items():
            listed.setdefault(_kind(name), []).append(box)
        return listed


def read_dataset(path: Path, missing_ok: bool = False) -> list[Sample]:
    """Read a dataset folder, or a labels file by its own path. Rows of one image are merged.

    An image that does not exist is left out if its rows label nothing, and else an error. `missing_ok` keeps both.
    """
    samples: dict[Path, Sample] = {}
    for file in _label_files(path):
        read_info(file.parent)
        try:
            for line, content in read_label_csv(file) if file.suffix.lower() == ".csv" else _read_jsonl(file):
                where = f"{file}, line {line}"
                row = validate(_Row, content, where, DatasetError)
                check_model_key(content if isinstance(content, dict) else (), where)
                image = image_path(file.parent, row.image)
                if not missing_ok and _labels_anything(row):
                    existing_image(file.parent, row.image, where)
                if missing_ok or image.is_file():
                    _merge(samples.setdefault(image, Sample(image)), row, file.parent, where)
        except UnicodeDecodeError as error:
            raise DatasetError(f"{file} is not UTF-8 text. Save it as UTF-8") from error
    if not samples:
        raise DatasetError(f"{path} lists no image that exists. Add a row for each labelled image")
    _share_group_splits(list(samples.values()), path)
    return list(samples.values())


def hold_out(samples: list[Sample], share: float, seed: int) -> tuple[list[Sample], list[Sample]]:
    """Return the rest, and about `share` of the groups; an image with no group is a group of its own."""
    keys = [sample.group or f"#{index}" for index, sample in enumerate(samples)]
    groups = sorted(set(keys), key=lambda key: hashlib.sha256(f"{seed} {key}".encode()).digest())
    held = set(groups[: max(1, round(share * len(groups)))])
    return (
        [sample for sample, key in zip(samples, keys, strict=True) if key not in held],
        [sample for sample, key in zip(samples, keys, strict=True) if key in held],
    )


def _label_files(path: Path) -> list[Path]:
    """The CSV first, so that its images keep their order when some of them get a row of boxes."""
    files = [path] if path.is_file() else [path / name for name in (CSV_FILE, JSONL_FILE) if (path / name).is_file()]
    if not files:
        raise DatasetError(
            f"there is no dataset at {path}. Give a folder with {JSONL_FILE} or {CSV_FILE}, as `phier render` makes"
        )
    return files


def _labels_anything(row: _Row) -> bool:
    labels = [*row.facts.values(), *row.hidden_facts.values()]
    return any(label is not None for label in labels) or bool(row.boxes or row.masks or row.attributes)


def _read_jsonl(file: Path) -> Iterator[tuple[int, object]]:
    with file.open(encoding="utf-8-sig") as lines:
        for number, line in enumerate(lines, 1):
            try:
                if line.strip():
                    yield number, json.loads(line, object_pairs_hook=_without_conflicts)
            except (ValueError, RecursionError) as error:
                raise DatasetError(f"{file}, line {number}: {error}. Each line must be one JSON object") from error


def _without_conflicts(pairs: list[tuple[str, object]]) -> dict[str, object]:
    content: dict[str, object] = {}
    for key, value in pairs:
        if content.setdefault(key, value) is not value and content[key] != value:
            raise ValueError(f"{key} is given twice, with different values")
    return content


def image_path(folder: Path, name: str) -> Path:
    path = folder / name
    return (path if path.is_file() else folder / PureWindowsPath(name.replace("\0", "?")).as_posix()).resolve()


def existing_image(folder: Path, name: str, where: str) -> Path:
    if (path := image_path(folder, name)).is_file():
        return path
    raise DatasetError(f"{where}: there is no image {name!r}. Paths are absolute, or relative to {folder}")


def _merge(sample: Sample, row: _Row, folder: Path, where: str) -> None:
    for facts, labels in ((sample.facts, row.facts), (sample.hidden_facts, row.hidden_facts)):
        for text, label in labels.items():
            try:
                query = parse_query(text)
            except QueryError as error:
                raise DatasetError(f"{where}: {error}") from error
            if label is None or (row.model_labelled and query.fact in facts.keys() - sample.model_labelled):
                continue
            if row.model_labelled:
                sample.model_labelled.add(query.fact)
            elif query.fact in sample.model_labelled:  # a person's label overrules it
                sample.model_labelled.remove(query.fact)
                facts.pop(query.fact, None)
            if facts.setdefault(query.fact, label != query.negated) == (label == query.negated):
                raise DatasetError(f"{where}: {query.fact} is labelled both true and false for {row.image}. Keep one")
    for key in ("group", "split"):
        old, new = getattr(sample, key), getattr(row, key)
        if old and new and old != new:
            raise DatasetError(f"{where}: {row.image} has the {key} {new} here and {old} above. Keep one")
        setattr(sample, key, old or new)
    for name, given in row.boxes.items():
        kind = _kind(name_words(name))
        if row.model_labelled and kind in sample.boxes_by_name().keys() - sample.model_labelled:
            continue
        (sample.model_labelled.add if row.model_labelled else sample.model_labelled.discard)(kind)
        _merge_boxes(sample, name_words(name), given, where)
    sample.attributes |= {name_words(name): values for name, values in row.attributes.items()}
    for key, value in read_geometry(vars(row), folder, where).items():
        setattr(sample, key, image_path(folder, value) if key == "depth" else value)
    if row.masks:
        sample.mask_image = existing_image(folder, row.masks.image, where)
        sample.mask_values = {name_words(name): value for name, value in row.masks.values.items()}


def _merge_boxes(sample: Sample, name: str, given: object, where: str) -> None:
    """A list is all of the name's boxes. Several are numbered from the left, as a view numbers its instances."""
    forms = "Write x0, y0, x1, y1 in pixels, or a list of such boxes under a name that has no number"
    try:
        read = _BOXES.validate_python(given)
    except ValidationError as error:
        raise DatasetError(f"{where}: boxes.{name}, {given!r:.60}, is not a box. {forms}") from error
    kind = _kind(name)
    if not isinstance(read, list):
        named = {name: read}
    elif kind != name:
        raise DatasetError(f"{where}: boxes.{name} is a list. {forms}")
    else:
        sample.boxes.pop(name, None)
        sample.numbered_boxes = {one: box for one, box in sample.numbered_boxes.items() if _kind(one) != name}
        ordered = sorted(read, key=lambda box: box[0] + box[2])
        named = {f"{name}#{number}" if len(read) > 1 else name: box for number, box in enumerate(ordered, 1)}
    sample.absent = sample.absent - {kind} if named else sample.absent | {kind}
    for one, box in named.items():
        if box[2] <= box[0] or box[3] <= box[1]:
            raise DatasetError(f"{where}: the box of {name} is empty. {forms}")
        (sample.numbered_boxes if "#" in one else sample.boxes)[one] = box


def _kind(name: str) -> str:
    return name.partition("#")[0].strip()


def _share_group_splits(samples: list[Sample], path: Path) -> None:
    """An unmarked image takes its group's split, so that a group never straddles two."""
    splits: dict[str, Split] = {}
    for sample in samples:
        if sample.group and sample.split and splits.setdefault(sample.group, sample.split) != sample.split:
            raise DatasetError(
                f"{path}: group {sample.group} is in both {splits[sample.group]} and {sample.split}. Put it in one"
            )
    for sample in samples:
        sample.split = sample.split or splits.get(sample.group or "")
