"""Pascal VOC's XML, one file an image, as labelImg, CVAT and Roboflow write it."""

from __future__ import annotations

from pathlib import Path
from xml.etree import ElementTree

from phier.core.errors import DatasetError
from phier.core.settings import validate
from phier.data.importers.labels.export import Export
from phier.data.importers.labels.sheet import Entry, Labelled, Mark, Sheet, around, turned


class _Size(Entry):
    width: float = 0
    height: float = 0


class _Corners(Entry):
    xmin: float
    ymin: float
    xmax: float
    ymax: float


def read_voc(export: Export) -> Labelled | None:
    roots = ((file, _parse(file)) for file in export.files(".xml"))
    sheets = [_sheet(export, file, root) for file, root in roots if root.tag == "annotation"]
    return Labelled([mark.category for sheet in sheets for mark in sheet.marks], sheets) if sheets else None


def _parse(file: Path) -> ElementTree.Element:
    try:
        return ElementTree.parse(file).getroot()
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise DatasetError(f"{file} is not XML in UTF-8 ({error}). Export it again") from error


def _sheet(export: Export, file: Path, root: ElementTree.Element) -> Sheet:
    image = export.image_of(file, _texts(root).get("filename", ""))
    size = validate(_Size, _texts(root.find("size")), f"{file}, size", DatasetError)
    marks = [_mark(one, f"{file}, object {number}") for number, one in enumerate(root.findall("object"), 1)]
    return Sheet(file, image, marks, export.split_of(file, image), (round(size.width), round(size.height)))


def _mark(node: ElementTree.Element, where: str) -> Mark:
    if not (name := _texts(node).get("name")):
        raise DatasetError(f"{where} has no name. Give it one, or remove it")
    if (box := node.find("bndbox")) is None:
        return Mark(name, left_out="objects that have no bndbox")
    corners = validate(_Corners, _texts(box), where, DatasetError)
    attributes = {
        one.get("name", ""): one.get("value", "") for one in map(_texts, node.findall("attributes/attribute"))
    }
    upright = around([(corners.xmin, corners.ymin), (corners.xmax, corners.ymax)])
    return Mark(name, turned(upright, attributes), attributes)


def _texts(node: ElementTree.Element | None) -> dict[str, str]:
    """Of its children that have any."""
    return {} if node is None else {one.tag: text for one in node if (text := (one.text or "").strip())}
