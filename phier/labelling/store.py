"""A dataset that is being labelled. Each change is on disk when its call returns, and overwrites no other."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from filelock import FileLock

from phier.core.errors import DatasetError, PhierError
from phier.core.instance import Box
from phier.core.query import Fact, Term, name_key, parse_query, parse_term
from phier.data.dataset import Sample, read_dataset
from phier.labelling.label_files import CsvFile, JsonlFile, LabelFile, update_info
from phier.storage import teaching_folder
from phier.storage.dataset_folder import CSV_FILE, INFO_FILE, JSONL_FILE, read_info, read_source

Mark = Literal["true", "false", "skip"] | None

LOCK_FILE = ".labels.lock"
MODELS = "models"  # the folder of those that the page teaches
QUERIES, OBJECTS = "queries", "objects_to_box"  # keys of dataset.json
USUAL_QUERIES = 8  # the most of a dataset's own queries that are asked of every picture, until the user chooses
_MARKS: dict[bool, Mark] = {True: "true", False: "false"}


class ChangedElsewhereError(PhierError):
    def __init__(self, what: object) -> None:
        super().__init__(f"{what} was changed meanwhile, in another tab or program, so your change was not saved")


@dataclass(frozen=True)
class Picture:
    """It is replaced, never changed, so any thread may hold one."""

    number: int  # from 1. It stays the picture's own while the page is served.
    name: str  # as the files spell it
    sample: Sample  # with the boxes that it had when the files were read; `boxes` has the present ones
    marks: Mapping[Fact, Mark]  # every fact that its rows name
    skipped: frozenset[str]  # by `name_key`
    boxes: Mapping[str, Sequence[Box]]  # all of each name's. A name that is not here is not known.

    @property
    def is_told(self) -> bool:
        """Whether it has any label, or says anything of an object."""
        return bool(self.sample.facts or self.boxes)

    def mark(self, fact: Fact) -> Mark:
        return self.marks.get(fact) or ("skip" if self.skipped and name_key(str(fact)) in self.skipped else None)

    def boxes_of(self, thing: str) -> list[Box] | None:
        lists = [boxes for name, boxes in self.boxes.items() if name_key(name) == name_key(thing)]
        return sorted(box for boxes in lists for box in boxes) if lists else None


def names_in(facts: Iterable[Fact], others: Iterable[str] = ()) -> list[str]:
    """The facts' objects and then the others, each in its first spelling."""
    names: dict[str, str] = {}
    for name in (*(Term.of(one).name for fact in facts for one in fact.arguments), *others):
        names.setdefault(name_key(name), name)
    return [*names.values()]


def is_nodes_examples(folder: Path) -> bool:
    """A node names the frames that it saves by their digests, and writes its state once it has adapted."""
    return folder.name == "examples" and (
        any(folder.glob(f"images/{'[0-9a-f]' * 16}.png")) or (folder.parent / teaching_folder.STATE_FILE).exists()
    )


class Store:
    def __init__(self, path: Path) -> None:
        """`path` is a dataset's folder, or a labels file of any name."""
        self.path, self.folder = path, path.parent if path.is_file() else path
        self.in_teaching_folder = is_nodes_examples(self.folder)
        self.is_recording = read_source(self.folder).get("importer") in ("video", "bag")
        self.home = self.folder.parent if self.in_teaching_folder else self.folder
        lock = self.home / (teaching_folder.LOCK_FILE if self.in_teaching_folder else LOCK_FILE)
        self._file_lock, self._lock = FileLock(lock, timeout=teaching_folder.LOCK_SECONDS), threading.RLock()
        self._paths = [path] if path.is_file() else [path / CSV_FILE, path / JSONL_FILE]
        self._numbers: dict[Path, int] = {}
        self._stamps: object = None
        self._refresh()

    def pictures(self, reread: bool = False) -> dict[int, Picture]:
        with self._lock:
            if reread:
                self._stamps = None
            self._refresh()
            return dict(self._pictures)

    def picture(self, number: int) -> Picture:
        with self._lock:
            self._refresh()
            if number not in self._pictures:
                raise DatasetError(f"there is no picture {number}. Choose one from 1 to {len(self._numbers)}")
            return self._pictures[number]

    def queries(self) -> list[Fact]:
        """Those that are asked of every picture."""
        with self._lock:
            self._refresh()
            return self._usual if self._chosen is None else self._chosen

    def add_query(self, fact: Fact, keep_usual: bool = True) -> None:
        with self.locked():
            self._choose([*(self.queries() if keep_usual else self._chosen or ()), fact])

    def drop_query(self, fact: Fact, erase: int | None = None) -> None:
        """Its labels stay, unless `erase` gives their number. Rows without a label stop naming it."""
        with self.locked():
            if erase not in (None, sum(fact in one.sample.facts for one in self._pictures.values())):
                raise ChangedElsewhereError(fact)
            self._choose([one for one in self.queries() if one != fact])
            for file in self._files:
                for one in self._pictures.values():
                    if erase is not None or fact not in one.sample.facts:
                        file.remove(one.sample.image, fact)
                file.save()
            self._read()

    def objects(self) -> list[str]:
        """Those that are to be boxed in every picture, besides the ones that queries name."""
        with self._lock:
            self._refresh()
            return self._objects

    def add_object(self, thing: str) -> None:
        with self.locked():
            self._choose_objects([*self._objects, thing])

    def drop_object(self, thing: str, erase: int | None = None) -> None:
        """Its boxes stay, unless `erase` gives the number of pictures that tell of it."""
        with self.locked():
            telling = [one for one in self._pictures.values() if one.boxes_of(thing) is not None]
            if erase not in (None, len(telling)):
                raise ChangedElsewhereError(thing)
            self._choose_objects([one for one in self._objects if name_key(one) != name_key(thing)])
            if erase and self._jsonl:
                for one in telling:
                    self._jsonl.set_boxes(one.sample.image, one.name, thing, None)
                self._jsonl.save()
                self._read()

    def set_mark(self, number: int, fact: Fact, mark: Mark, was: Mark) -> None:
        with self.locked():
            picture, label = self.picture(number), {"true": True, "false": False}.get(mark or "")
            if picture.mark(fact) not in (was, mark):
                raise ChangedElsewhereError(fact)
            image = picture.sample.image
            holders = [file for file in self._files if fact in file.listed(image)]
            if not holders and label is not None:
                holders = [next(file for file in self._files if file.name(image))]
            for file in holders:  # one file at a time, and so that they agree whenever we are killed
                file.set_label(image, picture.name, fact, label if file is holders[-1] else None)
                file.save()
            skipped = picture.skipped - {key := name_key(str(fact))} | ({key} if mark == "skip" else set())
            if skipped != picture.skipped and self._jsonl:
                self._jsonl.set_skipped(image, picture.name, fact, mark == "skip")
                self._jsonl.save()
            facts = {one: value for one, value in (picture.sample.facts | {fact: label}).items() if value is not None}
            sample = replace(picture.sample, facts=facts, model_labelled=picture.sample.model_labelled - {fact})
            changed = self._describe(sample, frozenset(skipped))
            self._pictures[number] = replace(changed, boxes=picture.boxes)

    def add_model_labels(self, number: int, labels: Mapping[Fact, bool], model: str) -> None:
        """Of those facts that no one has marked meanwhile."""
        with self.locked():
            picture = self.picture(number)
            if not self._jsonl:
                raise DatasetError(f"a model's labels go into {JSONL_FILE}. Name the file {CSV_FILE}; give its folder")
            if new := {fact: label for fact, label in labels.items() if not picture.mark(fact)}:
                self._jsonl.add_model_labels(picture.sample.image, picture.name, new, model)
                self._jsonl.save()
                old = picture.sample
                sample = replace(old, facts=old.facts | new, model_labelled=old.model_labelled | new.keys())
                self._pictures[number] = replace(self._describe(sample, picture.skipped), boxes=picture.boxes)

    def set_boxes(self, number: int, thing: str, boxes: Sequence[Box] | None, was: Sequence[Box] | None) -> None:
        """All that the picture has of the thing. No boxes say that it is not there, and None that it is not known."""
        with self.locked():
            picture = self.picture(number)
            if picture.boxes_of(thing) not in (one if one is None else sorted(one) for one in (was, boxes)):
                raise ChangedElsewhereError(f"the box of {thing}")
            if not self._jsonl:
                raise DatasetError(f"a CSV file holds no boxes. Name it {CSV_FILE}, and open its folder")
            self._jsonl.set_boxes(picture.sample.image, picture.name, thing, boxes)
            self._jsonl.save()
            others = {name: one for name, one in picture.boxes.items() if name_key(name) != name_key(thing)}
            self._pictures[number] = replace(picture, boxes=others if boxes is None else {**others, thing: boxes})

    def set_aside(self, number: int) -> None:
        """Mark it test, and so its group, unless that has a split already or something that a lesson may have used."""
        with self.locked():
            picture = self.picture(number)
            own = picture.sample.group
            group = [one for one in self._pictures.values() if one.sample.group and one.sample.group == own]
            if any(one.sample.split or one.is_told for one in (picture, *group)):
                return
            if not self._jsonl:
                raise DatasetError(f"pictures are set aside in {JSONL_FILE}. Name the file {CSV_FILE}; open its folder")
            self._jsonl.set_split(picture.sample.image, picture.name, "test")
            self._jsonl.save()
            for one in (picture, *group):
                self._pictures[one.number] = replace(one, sample=replace(one.sample, split="test"))

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Against other threads, another `phier label`, and a node that saves examples."""
        with self._lock, self._file_lock:
            self._refresh()
            try:
                yield
            except BaseException:
                self._stamps = None  # memory may be ahead of the disk
                raise
            self._stamps = self._stamp()

    def _choose(self, facts: list[Fact]) -> None:
        self._chosen: list[Fact] | None = list(dict.fromkeys(facts))
        update_info(self.folder, {QUERIES: [*map(str, self._chosen)]})

    def _choose_objects(self, names: list[str]) -> None:
        self._objects: list[str] = names_in((), names)
        update_info(self.folder, {OBJECTS: self._objects})

    def _stamp(self) -> object:
        found = (path.stat() if path.exists() else None for path in (*self._paths, self.folder / INFO_FILE))
        return [one and (one.st_ino, one.st_size, one.st_mtime_ns) for one in found]

    def _refresh(self) -> None:
        while (stamps := self._stamp()) != self._stamps:  # again, if they changed while they were read
            self._read()
            self._stamps = stamps

    def _read(self) -> None:
        samples = read_dataset(self.path, missing_ok=True)
        csv = [CsvFile(path) for path in self._paths if path.suffix.lower() == ".csv" and path.exists()]
        self._jsonl = next((JsonlFile(path) for path in self._paths if path.suffix.lower() != ".csv"), None)
        self._files: list[LabelFile] = [*csv, *filter(None, [self._jsonl])]
        self._objects = [*map(parse_term, self._listed(OBJECTS, "drawer") or ())]
        chosen = self._listed(QUERIES, "Open(drawer)")
        self._chosen = None if chosen is None else [parse_query(text).fact for text in chosen]
        skips = self._jsonl.skipped if self._jsonl else lambda image: ()
        pictures = [self._describe(sample, frozenset(skips(sample.image))) for sample in samples]
        self._pictures = {one.number: one for one in sorted(pictures, key=lambda one: one.number)}
        counts = Counter(fact for one in pictures for fact in one.marks)
        self._usual = [fact for fact, _ in counts.most_common(USUAL_QUERIES)]

    def _listed(self, key: str, example: str) -> list[str] | None:
        if not isinstance(texts := read_info(self.folder).get(key), list | None):
            raise DatasetError(f'{self.folder / INFO_FILE}: {key} is no list. Write it as ["{example}"]')
        return texts

    def _describe(self, sample: Sample, skipped: frozenset[str]) -> Picture:
        number = self._numbers.setdefault(sample.image, len(self._numbers) + 1)
        name = next(filter(None, (file.name(sample.image) for file in self._files)), str(sample.image))
        marks: dict[Fact, Mark] = {fact: None for file in self._files for fact in file.listed(sample.image)}
        marks |= {fact: _MARKS[label] for fact, label in sample.facts.items()}
        return Picture(number, name, sample, marks, skipped, sample.boxes_by_name())
