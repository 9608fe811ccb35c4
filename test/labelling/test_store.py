"""Labels go into the user's own files, and nothing else in those changes."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import toys

from phier.core.errors import DatasetError
from phier.core.query import Fact
from phier.data.dataset import read_dataset
from phier.labelling.label_files import LabelFile
from phier.labelling.store import ChangedElsewhereError, Store
from phier.storage.teaching_folder import TeachingFolder

OPEN, ON_TOP = Fact("Open", ("drawer",)), Fact("OnTop", ("cup", "table"))


def dataset(folder, **files):
    for name in ("a.png", "b.png"):
        (folder / name).touch()
    for kind, text in files.items():
        (folder / f"labels.{kind}").write_bytes(text.encode())
    return Store(folder)


def facts(folder):
    return [sample.facts for sample in read_dataset(folder)]


def test_only_the_changed_row_of_a_jsonl_file_is_written_anew(tmp_path):
    other = '{ "image":"b.png",  "facts":{}, "n": 1.50 }'
    row = '{"image": "a.png", "note": "café", "facts": {"(not (open drawer))": %s}, "boxes": {"Red_Cup": %s}}'
    store = dataset(tmp_path, jsonl=f"\ufeff{row % ('true', '[1, 2, 3, 4]')}\r\n\r\n{other}")
    (file := tmp_path / "labels.jsonl").chmod(0o640)
    store.set_mark(1, OPEN, "true", was="false")
    store.set_boxes(1, "red cup", [(5, 6, 7, 8)], was=[(1, 2, 3, 4)])
    assert file.read_bytes().decode() == f"\ufeff{row % ('false', '[[5, 6, 7, 8]]')}\r\n\r\n{other}"
    assert file.stat().st_mode & 0o777 == 0o640


def test_numbered_boxes_in_several_rows_become_one_list(tmp_path):
    rows = [{"cup#1": [5, 6, 7, 8], "plate": [1, 1, 9, 9]}, {"Cup #2": [1, 2, 3, 4]}]
    store = dataset(
        tmp_path, jsonl="\n".join(json.dumps({"image": "a.png", "facts": {}, "boxes": one}) for one in rows)
    )
    store.set_boxes(1, "cup", [(5, 6, 7, 8)], was=[(5, 6, 7, 8), (1, 2, 3, 4)])
    assert read_dataset(tmp_path)[0].boxes_by_name() == {"plate": [(1, 1, 9, 9)], "cup": [(5, 6, 7, 8)]}


def test_a_csv_file_keeps_its_title_columns_delimiter_and_line_breaks(tmp_path):
    head, rest = (
        "My labels\r\nLabel;Image;Query;Note\r\n",
        '%s;a.png;Open(drawer);"two\nlines"\r\nYES;b.png;Open(drawer)',
    )
    store = dataset(tmp_path, csv=head + rest % "")
    store.set_mark(1, OPEN, "false", was=None)
    store.set_mark(2, ON_TOP, "true", was=None)
    added = "\r\ntrue;b.png;OnTop(cup, table);\r\n"
    assert (tmp_path / "labels.csv").read_bytes().decode() == head + rest % "false" + added
    assert facts(tmp_path) == [{OPEN: False}, {OPEN: True, ON_TOP: True}]
    assert not (tmp_path / "labels.jsonl").exists()


def test_a_query_typed_without_quotes_and_an_imports_blank_row_are_filled_in(tmp_path):
    store = dataset(tmp_path, csv="image,query,label,split\na.png,OnTop(cup, table),,val\nb.png,,,\n")
    for number in (1, 2):
        store.set_mark(number, ON_TOP, "true", was=None)
    assert [(one.facts, one.split) for one in read_dataset(tmp_path)] == [
        ({ON_TOP: True}, "val"),
        ({ON_TOP: True}, None),
    ]
    assert len((tmp_path / "labels.csv").read_text().splitlines()) == 3


def test_two_files_with_one_label_never_disagree_on_disk(tmp_path, monkeypatch):
    row = '{"image": "./a.png", "facts": {"Open(drawer)": true}}\n'
    store, save, seen = (
        dataset(tmp_path, csv="image,query,label\na.png,Open(drawer),1\n", jsonl=row),
        LabelFile.save,
        [],
    )
    monkeypatch.setattr(LabelFile, "save", lambda file: (save(file), seen.append(facts(tmp_path))))
    store.set_mark(1, OPEN, "false", was="true")
    assert seen == [[{OPEN: True}], [{OPEN: False}]]


def test_skips_boxes_and_queries_outlast_a_restart_and_a_skip_is_no_label(tmp_path):
    (tmp_path / "dataset.json").write_text('{"format_version": 1, "owner": "me"}')
    store = dataset(tmp_path, csv="image,query,label\na.png,Open(drawer),true\n")
    store.set_mark(1, OPEN, "skip", was="true")
    store.set_boxes(1, "cup", [(1, 2, 3, 4)], was=None)
    store.add_query(ON_TOP)
    again = Store(tmp_path)
    assert (again.picture(1).mark(OPEN), again.picture(1).boxes) == ("skip", {"cup": [(1, 2, 3, 4)]})
    assert (again.queries(), facts(tmp_path)) == ([OPEN, ON_TOP], [{}])
    assert json.loads((tmp_path / "dataset.json").read_text())["owner"] == "me"
    again.set_mark(1, OPEN, None, was="skip")
    assert store.picture(1).mark(OPEN) is None


def test_a_change_from_a_stale_view_is_refused(tmp_path):
    first, second = dataset(tmp_path, jsonl='{"image": "a.png", "facts": {}}\n'), Store(tmp_path)
    first.set_mark(1, OPEN, "true", was=None)
    first.set_boxes(1, "cup", [(1, 2, 3, 4)], was=None)
    with pytest.raises(ChangedElsewhereError):
        second.set_mark(1, OPEN, "false", was=None)
    with pytest.raises(ChangedElsewhereError):
        second.set_boxes(1, "cup", [(2, 2, 3, 4)], was=None)
    with pytest.raises(ChangedElsewhereError):
        second.drop_query(OPEN, erase=0)
    with pytest.raises(ChangedElsewhereError):
        second.drop_object("cup", erase=0)
    second.set_mark(1, ON_TOP, "false", was=None)
    assert facts(tmp_path) == [{OPEN: True, ON_TOP: False}]


def test_a_label_that_could_not_be_written_is_not_shown_as_saved(tmp_path, monkeypatch):
    def full(file):
        raise OSError("No space left on device")

    store = dataset(tmp_path, jsonl='{"image": "a.png", "facts": {}}\n')
    with monkeypatch.context() as patch:
        patch.setattr(LabelFile, "save", full)
        with pytest.raises(OSError, match="No space"):
            store.set_mark(1, OPEN, "true", was=None)
    store.set_mark(1, ON_TOP, "true", was=None)
    assert (store.picture(1).mark(OPEN), facts(tmp_path)) == (None, [{ON_TOP: True}])


def test_a_file_that_is_damaged_meanwhile_is_named_and_left_alone(tmp_path):
    store = dataset(tmp_path, jsonl='{"image": "a.png", "facts": {}}\n')
    (tmp_path / "labels.jsonl").write_text("{oops")
    with pytest.raises(DatasetError, match="line 1"):
        store.set_mark(1, OPEN, "true", was=None)
    assert (tmp_path / "labels.jsonl").read_text() == "{oops"


def test_a_node_that_saves_examples_and_the_page_lose_nothing_of_each_other(tmp_path):
    node, rng = TeachingFolder(tmp_path, "household"), np.random.default_rng(0)
    node.save_example(toys.draw_boxes(rng)[0], {OPEN: True})
    store, more = Store(node.examples), [Fact("Full", (f"cup {index}",)) for index in range(15)]
    with ThreadPoolExecutor() as pool:
        saving = pool.submit(lambda: [node.save_example(toys.draw_boxes(rng)[0], {OPEN: True}) for _ in more])
        for fact in more:
            store.set_mark(1, fact, "true", was=None)
        saving.result()
    store.set_mark(1, OPEN, "false", was="true")
    assert facts(node.examples) == [{OPEN: False} | dict.fromkeys(more, True), *[{OPEN: True}] * 15]
    assert len(store.pictures()) == 16


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "labels.jsonl",
            '{"image": "a.png", "facts": {"Open(box)": true, "Lit(lamp)": true}, "model_labelled": "vlm"}',
        ),
        ("labels.csv", "image,query,label,model_labelled\na.png,Open(box),true,vlm\na.png,Lit(lamp),true,vlm"),
    ],
)
def test_a_models_label_that_a_person_confirms_becomes_theirs(tmp_path, name, text):
    (tmp_path / "a.png").touch()
    (tmp_path / name).write_text(text)
    store, facts = Store(tmp_path), [Fact("Open", ("box",)), Fact("Full", ("cup",)), Fact("Lit", ("lamp",))]
    store.set_mark(1, facts[0], "true", "true")
    store.set_mark(1, facts[1], "true", None)
    for sample in (store.picture(1).sample, *read_dataset(tmp_path)):
        assert (sample.facts, sample.model_labelled) == (dict.fromkeys(facts, True), {facts[2]})
