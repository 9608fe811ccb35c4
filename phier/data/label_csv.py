"""labels.csv, as spreadsheets and people write it."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from phier.core.errors import DatasetError

COLUMNS = ("image", "query", "label")
MODEL_LABELLED = "model_labelled"  # a row's key or column
LABELS = (
    {"": None} | dict.fromkeys(("true", "yes", "1", "1.0"), True) | dict.fromkeys(("false", "no", "0", "0.0"), False)
)
_IMAGE_NAME = re.compile(r"\.(png|jpe?g|webp|bmp|tiff?|hei[cf])\W*$", re.IGNORECASE)


def read_label_csv(file: Path) -> Iterator[tuple[int, object]]:
    """Yield each row's line number, and the row in the form of labels.jsonl. An empty label is no label."""
    for line, row in read_rows(file, COLUMNS):
        if row["label"].lower() not in LABELS:
            raise DatasetError(f"{file}, line {line}: the label is {row['label']!r}. Write true or false")
        check_model_key(row, f"{file}, line {line}")
        facts = {row["query"]: LABELS[row["label"].lower()]} if row["query"] or row["label"] else {}
        by_model = LABELS.get((name := row.get(MODEL_LABELLED, "")).lower(), name)
        optional = {"group": row.get("group"), "split": row.get("split"), MODEL_LABELLED: by_model}
        yield line, {"image": row["image"], "facts": facts, **optional}


def check_model_key(keys: Iterable[str], where: str) -> None:
    """Unknown keys are the user's own. Passing over this one would let a model's labels certify a model."""
    for key in keys:
        if key != MODEL_LABELLED and re.fullmatch(r"model[\W_]*labell?ed", key.strip(), re.IGNORECASE):
            raise DatasetError(f"{where}: {key!r} would not be read. Write {MODEL_LABELLED}")


def read_rows(file: Path, columns: Sequence[str]) -> Iterator[tuple[int, dict[str, str]]]:
    """Yield each row's line number, and its cells by their lower-case headings, among which must be `columns`."""
    try:
        with file.open(encoding="utf-8-sig", newline="") as stream:
            lines = stream.readlines()
    except UnicodeDecodeError as error:
        raise DatasetError(f"{file} is not UTF-8 text. Save it as UTF-8") from error
    start, delimiter, header = find_header(lines, columns, file)
    lines += ["\n"]  # so that a quote left open in the last row runs on, as any other does
    reader, read = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True), start
    try:
        for cells in reader:
            line, end = read + 1, start + reader.line_num
            if end > line:  # a cell with a line break, unless its quote is not properly closed or it swallows rows
                list(csv.reader(lines[read:end], delimiter=delimiter, skipinitialspace=True, strict=True))
                if any(_is_row(text.split(delimiter), columns) for text in lines[line:end]):
                    raise csv.Error
            read = end
            if not any(cell.strip() for cell in cells) or [cell.strip().lower() for cell in cells] == header:
                continue
            cells = rejoin_query(cells, header.index("query")) if "query" in columns else cells
            if any(cell.strip() for cell in cells[len(header) :]):
                raise DatasetError(f"{file}, line {line}: there are more cells than columns. Quote cells with commas")
            yield line, dict(zip(header, [cell.strip() for cell in cells] + [""] * len(header), strict=False))
    except csv.Error as error:
        raise DatasetError(
            f"{file}, line {read + 1}: a quote opens here and is not closed. Close or remove it"
        ) from error


def _is_row(cells: list[str], columns: Sequence[str]) -> bool:
    return len(cells) >= len(columns) and any(_IMAGE_NAME.search(cell) for cell in cells)


def find_header(lines: list[str], columns: Sequence[str], file: Path) -> tuple[int, str, list[str]]:
    for number, line in enumerate(lines, 1):
        for delimiter in ",;\t":
            header = [cell.strip().strip('"').strip().lower() for cell in line.split(delimiter)]
            if all(header.count(column) == 1 for column in columns):
                return number, delimiter, header
    raise DatasetError(f"{file} has no header. Begin it with the line {','.join(columns)}")


def rejoin_query(cells: list[str], column: int) -> list[str]:
    """Mend OnTop(cup, table) typed without quotes: the query runs until its parentheses close."""
    for end in range(column + 1, len(cells) + 1):
        query = ",".join(cells[column:end])
        if query.count("(") <= query.count(")"):
            return [*cells[:column], query, *cells[end:]]
    return cells
