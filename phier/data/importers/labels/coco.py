"""COCO JSON, as CVAT, Label Studio and Roboflow export it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from phier.core.errors import DatasetError
from phier.core.settings import validate
from phier.data.importers.labels.export import Export, split_named, split_of_folders
from phier.data.importers.labels.sheet import Entry, Labelled, Mark, Sheet, around, read_json, turned

_OTHER_TASKS = ("captions_", "labels_", "image_info_", "panoptic_", "person_keypoints_", "stuff_")  # beside instances_


class _Picture(Entry):
    id: str
    file_name: str
    width: int | None = None
    height: int | None = None


class _Category(Entry):
    id: str
    name: str


class _Annotation(Entry):
    image_id: str
    category_id: str
    bbox: list[float] | None = None  # x, y, width, height
    segmentation: Any = None
    iscrowd: bool | None = False
    attributes: Any = None  # CVAT's

    def mark(self, category: str) -> Mark:
        if self.iscrowd and self.attributes is None:  # CVAT marks each painted mask as a crowd
            return Mark(category, left_out="boxes around crowds")
        if self.bbox and len(self.bbox) == 4:
            x, y, width, height = self.bbox
            points = [(x, y), (x + width, y + height)]
        else:
            points = _outline(self.segmentation)
        attributes = self.attributes if isinstance(self.attributes, dict) else {}
        return Mark(category, turned(around(points), attributes), attributes)


class _Coco(Entry):
    images: list[_Picture]
    categories: Sequence[_Category] = ()
    annotations: Sequence[_Annotation] = ()
    info: Any = None


def read_coco(export: Export) -> Labelled | None:
    """One file, or one for each split among other JSON."""
    files = export.files(".json")
    if any(file.name.startswith("instances") for file in files):
        files = [file for file in files if not file.name.startswith(_OTHER_TASKS)]
    found = {
        file: validate(_Coco, content, file, DatasetError)
        for file in files
        if isinstance(content := read_json(file), dict) and "images" in content
    }
    sheets = [sheet for file, coco in found.items() for sheet in _sheets(export, file, coco, alone=len(found) == 1)]
    return Labelled([one.name for coco in found.values() for one in coco.categories], sheets) if found else None


def _sheets(export: Export, file: Path, coco: _Coco, alone: bool) -> Iterator[Sheet]:
    marks: dict[str, list[Mark]] = {picture.id: [] for picture in coco.images}
    categories = {category.id: category.name for category in coco.categories}
    if len(marks) < len(coco.images) or len(categories) < len(coco.categories):
        raise DatasetError(f"{file} gives one id to two images or two categories. Export it again")
    for index, one in enumerate(coco.annotations):
        for kind, named, known in (("image", one.image_id, marks), ("category", one.category_id, categories)):
            if named not in known:
                raise DatasetError(f"{file}: annotations.{index}: there is no {kind} with the id {named}. Mend it")
        marks[one.image_id].append(one.mark(categories[one.category_id]))
    # A file that is alone may lie in a folder named test by chance, unless it has a name that the tools give.
    by_chance = alone and not file.name.startswith(("instances_", "_annotations"))
    split = None if by_chance else split_named(file.stem) or split_of_folders(file.parent.name)
    label_studio = file.name == "result.json" or "Label Studio" in str(coco.info)
    for picture in coco.images:
        image = export.image_named(picture.file_name, file)
        yield Sheet(file, image, marks[picture.id], split, (picture.width, picture.height), drawn_upright=label_studio)


def _outline(segmentation: Any) -> list[tuple[float, float]]:
    polygons = [one for one in segmentation if isinstance(one, list)] if isinstance(segmentation, list) else []
    points = [point for polygon in polygons for point in zip(polygon[::2], polygon[1::2], strict=False)]
    return points if all(isinstance(value, int | float) for point in points for value in point) else []
