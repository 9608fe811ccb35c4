"""Boxes and facts from a labelling tool's export: COCO, YOLO, Pascal VOC or LabelMe."""

from __future__ import annotations

import hashlib
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from phier.core.errors import DatasetError, ImageError
from phier.core.images import is_stored_sideways, read_image
from phier.core.instance import Box
from phier.core.query import Term
from phier.data.importers.labels.coco import read_coco
from phier.data.importers.labels.export import Export
from phier.data.importers.labels.labelme import read_labelme
from phier.data.importers.labels.meaning import Interpreter, Labels, Marked
from phier.data.importers.labels.sheet import Labelled, Mark, Sheet
from phier.data.importers.labels.voc import read_voc
from phier.data.importers.labels.yolo import read_yolo
from phier.data.importers.output import Imported, Output, blank_rows, spelt

NUMBERED_FILE = "numbered.jsonl"
NO_FACTS = 'the export has boxes but no facts. To add some, import it with --category "NAME=Open(door)" or --query'
_READERS = (read_coco, read_labelme, read_voc, read_yolo)  # the first that finds labels is used

_Row = dict[str, Any]


class _Found(NamedTuple):
    labels: Labels
    sheet: Sheet


def import_labels(
    source: Path,
    out: Path,
    images: Path | None,
    meanings: Sequence[tuple[str, str]],
    queries: Sequence[str],
    complete: bool = False,
    unticked_false: bool = False,
) -> Imported:
    """`meanings` gives categories, by name, another name or a query. `queries` get rows in a CSV to fill in.

    If the labels are `complete`, a name that has boxes in some images is absent from those that do not mention it.
    """
    asked, output = spelt(queries), Output(out, {"importer": "labels", "name": source.resolve().name})
    if not source.exists():
        raise DatasetError(f"there is no export at {source}. Give its .zip, its folder or its .json file")
    with TemporaryDirectory() as scratch:
        export = Export(_unzipped(source, Path(scratch, "zip", source.name)), images, Path(scratch))
        if not (labelled := next(filter(None, (read(export) for read in _READERS)), None)):
            raise DatasetError(
                f"{source} holds no COCO JSON, LabelMe, Pascal VOC or YOLO labels. Export in one of these formats"
            )
        left_out: Counter[str] = Counter()
        interpreter = Interpreter(meanings, left_out, unticked_false)
        interpreter.check_given(labelled.categories)
        found, warnings = _read_images(export, labelled, interpreter, left_out)
        if not found:
            raise DatasetError(
                f"{source} gives no image: {warnings[0] if warnings else 'it lists none. Export it again'}"
            )
        warnings += [f"left out {number} {what}" for what, number in left_out.items()]
        facts = sum(len(one.labels.facts) for one in found.values())
        if not facts and not queries:
            warnings.append(NO_FACTS)
        boxed = {name.partition("#")[0] for one in found.values() for name in one.labels.boxes} if complete else set()
        rows = _rows(found, output, warnings, lambda sheet: boxed - interpreter.mentioned(sheet.marks))
    if asked:
        warnings.append(f"the further facts wait for their labels in {output.write_csv(blank_rows(rows, asked))}")
    if numbered := [row | {"facts": apart} for row in rows.values() if (apart := _take_numbered(row["facts"]))]:
        other = output.write_jsonl(numbered, NUMBERED_FILE)
        warnings.append(f"facts about one of several objects, as cup#2, can be scored but not learned: see {other}")
    return Imported(output.write_jsonl(rows.values()), len(rows), facts, tuple(warnings))


def _unzipped(source: Path, folder: Path) -> Path:
    if source.suffix.lower() != ".zip" or source.is_dir():
        return source.resolve()
    try:
        folder.mkdir(parents=True)
        with zipfile.ZipFile(source) as archive:
            archive.extractall(folder)
    except (zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        raise DatasetError(f"{source} is not a whole, unencrypted zip file. Download it again") from error
    return folder.resolve()


def _read_images(
    export: Export, labelled: Labelled, interpreter: Interpreter, left_out: Counter[str]
) -> tuple[dict[Path, _Found], list[str]]:
    """The labels of each image file, and warnings."""
    best = {one.file: one.fit for one in sorted((sheet.image for sheet in labelled.sheets), key=lambda one: one.fit)}
    found: dict[Path, _Found] = {}
    missing, warnings = list[str](), list[str]()
    for sheet in labelled.sheets:
        name, file, fit = sheet.image
        if not file or fit < best[file]:  # or it is another image of the same name
            missing.append(name)
        elif file in found:
            warnings.append(f"{sheet.file} lists {name} again; its first labels were taken")
        else:
            try:
                marks = [
                    Marked(interpreter.meaning(one.category), box, one) for one, box in _boxed(file, sheet, left_out)
                ]
            except ImageError as error:
                warnings.append(f"left out an image: {error}")
                continue
            found[file] = _Found(interpreter.labels(marks, f"{sheet.file}, {name}"), sheet)
    if missing:
        lost = f"{len(missing)} images that are not in {export.image_folder}, such as {missing[0]}"
        warnings.insert(0, f"left out {lost}. Export with the images, or name their folder with --images")
    folders = {file.parent for file in found} if export.source.is_dir() else set()
    if unlabelled := [file for file in export.pictures() if file.parent in folders and file not in best]:
        warnings.append(f"left out {len(unlabelled)} images that the labels do not name, such as {unlabelled[0].name}")
    return found, warnings


def _take_numbered(facts: dict[str, bool]) -> dict[str, bool]:
    """Remove and return those with an id, which `adapt` and `train` would refuse."""
    return {fact: facts.pop(fact) for fact in list(facts) if "#" in fact}


def _boxed(file: Path, sheet: Sheet, left_out: Counter[str]) -> Iterator[tuple[Mark, Box | None]]:
    """With the boxes cut to the upright image, and scaled if that was resized since it was labelled."""
    height, width, _ = read_image(file).shape
    across, down = (width, height) if sheet.in_shares else _scale(file, sheet, width, height)
    for mark in sheet.marks:
        if mark.left_out:
            left_out[mark.left_out] += 1
        elif mark.box is None:
            yield mark, None
        else:
            x0, x1 = (round(min(max(x * across, 0), width), 2) for x in mark.box[::2])
            y0, y1 = (round(min(max(y * down, 0), height), 2) for y in mark.box[1::2])
            if x0 >= x1 or y0 >= y1:
                left_out["boxes that are empty, or outside their image"] += 1
            yield mark, (x0, y0, x1, y1) if x0 < x1 and y0 < y1 else None


def _scale(file: Path, sheet: Sheet, width: int, height: int) -> tuple[float, float]:
    """From the sheet's pixels to the upright image's.

    A tool that gives a portrait's size as it is stored may have drawn on it upright or on its side.
    """
    wide, high = sheet.size[0] or width, sheet.size[1] or height
    boxes = [mark.box for mark in sheet.marks if mark.box]

    def all_lie_in(right: float, bottom: float) -> bool:
        return all(box[2] <= right * 1.02 and box[3] <= bottom * 1.02 for box in boxes)

    if 0.98 < width * high / (height * wide) < 1.02:
        return width / wide, height / high
    is_upright = all_lie_in(high, wide) and (sheet.drawn_upright or not boxes or not all_lie_in(wide, high))
    if is_upright and 0.98 < width * wide / (height * high) < 1.02 and is_stored_sideways(file):
        return width / high, height / wide
    raise ImageError(
        f"{file} is {width}x{height} when upright, but was labelled as {wide}x{high}. Use the images that were labelled"
    )


def _rows(
    found: dict[Path, _Found], output: Output, warnings: list[str], absent: Callable[[Sheet], set[str]]
) -> dict[str, _Row]:
    """Copy the images, and return the row of each by its new path."""
    rows: dict[str, _Row] = {}
    for file, (labels, sheet) in found.items():
        image = output.copy_image(file, hashlib.sha256(file.read_bytes()).hexdigest())
        original, augmented, _ = file.name.partition(".rf.")  # Roboflow's altered copies of one photograph
        boxes: dict[str, list[Box]] = {name: [] for name in sorted(absent(sheet))}
        for name, box in sorted(labels.boxes.items(), key=lambda item: Term.of(item[0]).id or 0):
            boxes.setdefault(name.partition("#")[0], []).append(box)
        row: _Row = {
            "image": image,
            "facts": {str(fact): label for fact, label in labels.facts.items()},
            "boxes": boxes,
            "attributes": labels.attributes,
            "group": f"{sheet.split or 'all'}/{original}" if augmented else None,
            "split": sheet.split,
        }
        if rows.setdefault(image, row) is not row:
            warnings.append(f"left out {file}: it is a copy of an earlier image")
    return rows
