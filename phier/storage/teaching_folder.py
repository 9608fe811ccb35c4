"""What a running node is taught: the saved examples, the models adapted from them, and which of those serves."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import simplejson
from filelock import FileLock
from PIL import Image
from pydantic import Field, StringConstraints

from phier.core.depth import MILLIMETRES, Intrinsics, Vector, in_millimetres
from phier.core.errors import DatasetError, ModelError, QueryError
from phier.core.files import check_version, replacing, write_json
from phier.core.instance import Box
from phier.core.query import Fact, parse_query
from phier.core.settings import Settings, validate
from phier.storage.dataset_folder import JSONL_FILE

FORMAT_VERSION = 1
STATE_FILE = "teaching.json"
LOCK_FILE = "teaching.lock"
LOCK_SECONDS = 30.0
MAX_EXAMPLES = 1000  # frames; a caller must not be able to fill the disk


class _State(Settings):
    # By the model that teaching began from: the folders under models/ that were adapted from it, the serving one last.
    history: dict[str, list[Annotated[str, StringConstraints(pattern=r"^\d+$")]]] = Field(default_factory=dict)


class TeachingFolder:
    """Nothing is written before something is taught, and no model is ever deleted. Processes may share it."""

    def __init__(self, folder: Path, base: str) -> None:
        """`base` is the name or the folder of the model that teaching begins from."""
        self.examples, self.cache, self._models = folder / "examples", folder / "cache", folder / "models"
        self.path, self._file, self._base = folder, folder / STATE_FILE, base

    def save_example(
        self,
        picture: np.ndarray,
        labels: Mapping[Fact, bool],
        boxes: Mapping[str, Box] | None = None,
        depth: np.ndarray | None = None,
        intrinsics: Intrinsics | None = None,
        up: Vector | None = None,
        group: str | None = None,
    ) -> tuple[Path, int]:
        """Return the image's file and the number of examples. A frame that is saved again takes the newer labels."""
        name = f"images/{hashlib.sha256(f'{picture.shape}'.encode() + picture.tobytes()).hexdigest()[:16]}.png"
        depth_name = f"depth/{Path(name).name}"
        depth = None if depth is None or np.isnan(depth).all() else depth
        measured = {"depth": depth_name, "depth_scale": 1 / MILLIMETRES, "intrinsics": intrinsics}
        geometry = ({} if depth is None else measured) | ({"up": up} if up else {})
        with self._locked():
            with self._rows() as rows:
                for row in (row for row in rows if row["image"] == name):
                    row["facts"] = {
                        text: one for text, one in row["facts"].items() if parse_query(text).fact not in labels
                    }
                    if boxes and (others := {k: v for k, v in row.pop("boxes", {}).items() if k not in boxes}):
                        row["boxes"] = others
                    for key in geometry:
                        row.pop(key, None)
                is_grouped = any(row["image"] == name and row.get("group") for row in rows)
            more = ({"boxes": boxes} if boxes else {}) | ({"group": group} if group and not is_grouped else {})
            facts = {str(fact): label for fact, label in labels.items()}
            rows.append({"image": name, "facts": facts, **more, **geometry})
            if (count := len({row["image"] for row in rows})) > MAX_EXAMPLES:
                raise DatasetError(
                    f"{self.examples} holds {MAX_EXAMPLES} frames, which is the limit. Adapt, and then start the "
                    "node with the new model as `model`, and another `teaching_folder`"
                )
            with replacing(self.examples / name) as scratch:
                Image.fromarray(picture).save(scratch, compress_level=1)
            if depth is not None:
                with replacing(self.examples / depth_name) as scratch:
                    Image.fromarray(in_millimetres(depth)).save(scratch, compress_level=1)
            with replacing(self.examples / JSONL_FILE) as scratch:
                kept = (row for row in rows if row["image"] != name or row["facts"] or len(row) > 2)
                lines = (simplejson.dumps(row, allow_nan=True, namedtuple_as_object=False) + "\n" for row in kept)
                scratch.write_text("".join(lines), encoding="utf-8")
        return self.examples / name, count

    def predicates(self) -> set[str]:
        """Those of the saved examples."""
        with self._rows() as rows:
            return {parse_query(text).fact.predicate for row in rows for text in row.get("facts", ())}

    @property
    def models(self) -> list[str]:
        """The base, and those that were adapted from it in turn. The last one serves."""
        return [self._base, *(str(self._models / name) for name in self._read().get(self._base, ()))]

    @contextmanager
    def new_model(self) -> Iterator[Path]:
        """An empty folder that no one else is given."""
        with self._locked():
            taken = [int(path.name) for path in self._models.glob("*") if path.name.isdecimal()]
            (folder := self._models / f"{max(taken, default=0) + 1:04d}").mkdir(parents=True)
        try:
            yield folder
        finally:
            with suppress(OSError):  # unless it is still empty
                folder.rmdir()

    def add(self, model: str) -> None:
        """Make it the last of the `models`."""
        self._change_history(lambda names: [*names, Path(model).name])

    def drop(self, model: str) -> None:
        """Take it off the `models`. Its files stay."""
        self._change_history(lambda names: [name for name in names if name != Path(model).name])

    def _change_history(self, change: Callable[[list[str]], list[str]]) -> None:
        with self._locked():
            history = self._read()
            history[self._base] = change(history.get(self._base, []))
            write_json(self._file, {"format_version": FORMAT_VERSION, "history": history})

    def _locked(self) -> FileLock:
        self.path.mkdir(parents=True, exist_ok=True)
        return FileLock(self.path / LOCK_FILE, timeout=LOCK_SECONDS)

    @contextmanager
    def _rows(self) -> Iterator[list[Any]]:
        """People edit this file, so a fault in the block counts as the file's."""
        file = self.examples / JSONL_FILE
        try:
            lines = file.read_text(encoding="utf-8-sig").splitlines() if file.exists() else []
            yield [json.loads(line, parse_float=Decimal) for line in lines if line.strip()]  # floats cut stamps
        except (ValueError, TypeError, KeyError, AttributeError, QueryError) as error:
            raise DatasetError(f"{file} is damaged ({error}). Mend it, or move it away") from error

    def _read(self) -> dict[str, list[str]]:
        if not self._file.exists():
            return {}
        try:
            content = dict(json.loads(self._file.read_bytes()))
        except (ValueError, TypeError) as error:
            raise ModelError(f"{self._file} is damaged ({error}). Remove it, and adapt again") from error
        check_version(content.pop("format_version", None), FORMAT_VERSION, self._file, ModelError)
        return validate(_State, content, self._file, ModelError).history
