import numpy as np
import pytest
from PIL import Image
from toys import write_rows

from phier.core.errors import DatasetError
from phier.core.query import Fact
from phier.data.dataset import hold_out, read_dataset
from phier.data.masks import read_masks

OPEN, ON_TOP = Fact("Open", ("drawer",)), Fact("OnTop", ("cup", "table"))


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "images").mkdir()
    for name in "abcd":
        Image.new("RGB", (8, 4)).save(tmp_path / "images" / f"{name}.png")
    return tmp_path


def row(name="a", **more):
    return {"image": f"images/{name}.png", "facts": {}} | more


def test_rows_of_one_image_are_merged(folder):
    rows = [
        row(facts={"Open(drawer)": True, "Clear(cup)": None}, note="mine"),
        {"image": folder / "images" / "a.png", "facts": {"(not (on-top cup table))": True, "open(Drawer)": 1}},
    ]
    (sample,) = read_dataset(write_rows(folder, rows))
    assert sample.facts == {OPEN: True, ON_TOP: False}


@pytest.mark.parametrize(
    "text",
    [
        'image,query,label\nimages/a.png,Open(drawer),true\nimages/a.png,"OnTop(cup, table)",false\n',
        "\ufeffImage;Query;Label\r\nimages\\a.png;Open(drawer);YES\r\n;;\r\nimages\\a.png;OnTop(cup, table);no\r\n",
        "My labels\n\nlabel, image, query\n1, images/a.png, (open drawer)\n0, images/a.png, OnTop(cup, table)\n",
        "image,query,label\nimages/a.png,OnTop(cup, table),0\nimages/a.png,Open(drawer),1\nimages/a.png,Clear(cup),\n",
    ],
)
def test_csv_as_people_save_it(folder, text):
    (folder / "labels.csv").write_bytes(text.encode())
    (sample,) = read_dataset(folder)
    assert sample.facts == {OPEN: True, ON_TOP: False}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"image,query,label\nimages/a.png,Open(drawer),maybe", "line 2: the label is 'maybe'"),
        (b"image,query,label\nimages/a.png,Open(drawer),1,0", "line 2: there are more cells"),
        (b"images/a.png,Open(drawer),1", "no header"),
        ("image,query,label\né".encode("latin-1"), "UTF-8"),
    ],
)
def test_a_wrong_csv_names_the_cause(folder, content, cause):
    (folder / "labels.csv").write_bytes(content)
    with pytest.raises(DatasetError, match=cause):
        read_dataset(folder)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([row(facts={"Open(drawer)": True}), row(facts={"not Open(drawer)": True})], "line 2.*both true and false"),
        ([row("z", facts={"Open(drawer)": False})], "line 1: there is no image"),
        ([row("z")], "no image that exists"),
        ([row(facts={"Open(": True})], "line 1: malformed query"),
        ([row(facts={"Open(a)": "perhaps"})], "line 1: facts"),
        ([{"image": "images/a.png"}], "facts: Field required"),
        ([row(split="dev")], "split"),
        ([row(split="train"), row(split="test")], "line 2.*split"),
        ([row(group="g", split="train"), row("b", group="g", split="test")], "group g is in both"),
        ([row(boxes={"cup": [4, 0, 2, 2]})], "box of cup"),
        ([row(boxes={"cup": [[0, 0, 2, 2], [4, 0, 2, 2]]})], "box of cup"),
        ([row(boxes={"cup": [[0, 0, 2]]})], "boxes.cup.* is not a box"),
        ([row(boxes={"cup#1": []})], "is a list"),
        ([], "no image"),
    ],
)
def test_a_wrong_row_names_the_cause(folder, rows, cause):
    with pytest.raises(DatasetError, match=cause):
        read_dataset(write_rows(folder, rows))


def test_a_newer_format_is_refused(folder):
    (folder / "dataset.json").write_text('{"format_version": 2}')
    with pytest.raises(DatasetError, match="Upgrade"):
        read_dataset(write_rows(folder, [row()]))


def test_groups_never_straddle_a_split(folder):
    samples = read_dataset(write_rows(folder, [row(name, group=index // 2) for index, name in enumerate("abcd")]))
    for seed in range(5):
        rest, held = hold_out(samples, 0.3, seed)
        assert {len(rest), len(held)} == {2}
        assert held[0].group == held[1].group
    marked = read_dataset(write_rows(folder, [row("a", group="g", split="Test"), row("b", group="g")]))
    assert marked[1].split == "test"


@pytest.mark.parametrize("order", [1, -1])
def test_a_persons_label_overrules_a_models(folder, order):
    facts, boxes = {"Open(drawer)": True, "OnTop(cup, table)": True}, {"cup": [], "pan": []}
    rows = [
        row(facts=facts, boxes=boxes, model_labelled="vlm"),
        row(facts={"Open(drawer)": False}, boxes={"cup": [0, 0, 2, 2]}),
    ]
    (sample,) = read_dataset(write_rows(folder, rows[::order]))
    assert (sample.facts, sample.absent) == ({OPEN: False, ON_TOP: True}, {"pan"})
    assert sample.model_labelled == {ON_TOP, "pan"}


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("labels.jsonl", '{"image": "images/a.png", "facts": {"Open(drawer)": true}, "model_labeled": "vlm"}'),
        ("labels.csv", "image,query,label,Model labelled\nimages/a.png,Open(drawer),true,vlm"),
    ],
)
def test_a_models_labels_do_not_pass_for_a_persons_by_a_spelling(folder, file, text):
    (folder / file).write_text(text)
    with pytest.raises(DatasetError, match="Write model_labelled"):
        read_dataset(folder)


def test_a_list_is_all_of_a_names_boxes(folder):
    left, right = (0, 0, 2, 2), (4, 0, 6, 2)
    earlier = row(boxes={"red cup": left, "plate": left, "pan": [], "fork#3": left})
    boxes = {"Red_Cup": [right, left], "plate": [], "pan": left, "fork": [right], "lid#2": right}
    (sample,) = read_dataset(write_rows(folder, [earlier, row(boxes=boxes)]))
    assert (sample.boxes, sample.absent) == ({"pan": left, "fork": right}, {"plate"})
    assert sample.numbered_boxes == {"red cup#1": left, "red cup#2": right, "lid#2": right}
    listed = {"red cup": [left, right], "plate": [], "pan": [left], "fork": [right], "lid": [right]}
    assert sample.boxes_by_name() == listed


def test_masks_and_boxes_land_on_the_grid(folder):
    values = np.zeros((4, 8), np.uint8)
    values[:, :4] = 7
    Image.fromarray(values).save(folder / "mask.png")
    masks = {"image": "mask.png", "values": {"cup": 7, "plate": 9}}
    (sample,) = read_dataset(write_rows(folder, [row(masks=masks, boxes={"Red_Box": [4, 2, 7, 4]})]))
    grids = read_masks(sample, 4)
    assert grids["cup"].round().tolist() == [[1, 1, 0, 0]] * 4
    assert grids["plate"].sum() == 0
    assert grids["red box"].tolist() == [[0, 0, 0, 0]] * 2 + [[0, 0, 1, 0.5]] * 2


@pytest.mark.parametrize(
    ("rows", "line"),
    [
        (['a.png,"Open(box),true', "a.png,Lit(lamp),true"], 2),
        (["a.png,Open(box),true", 'a.png,Lit(lamp),true,"a note', "a.png,Lit(bulb),true"], 3),
        (['a.png,Open(box),true,"a note', 'a.png,"OnTop(cup, box)",true'], 2),
        (['a.png,"Open(box),true', 'a.png,Lit(lamp)",true'], 2),
        (['a.png,Open(box),true,"a note', 'a.png,Lit(lamp),true,it is 5"'], 2),
        (["a.png,Open(box),true", 'a.png,Lit(lamp),"true'], 3),
        (['a.png,Open(box),true,"a note', *["a.png,Lit(lamp),true"] * 10_000], 2),
    ],
)
def test_an_unclosed_quote_is_an_error_with_its_line(tmp_path, rows, line):
    (tmp_path / "a.png").touch()
    (tmp_path / "labels.csv").write_text("\n".join(["image,query,label,note", *rows]))
    with pytest.raises(DatasetError, match=f"labels.csv, line {line}: a quote opens here and is not closed"):
        read_dataset(tmp_path)


def test_a_quoted_cell_may_have_line_breaks(tmp_path):
    (tmp_path / "a.png").touch()
    rows = ["image,query,label,note", 'a.png,"On(a,\nb)",true,"two\nlines"', 'a.png,"Lit(lamp)" ,false,a 5" lamp']
    (tmp_path / "labels.csv").write_text("\n".join(rows))
    assert list(read_dataset(tmp_path)[0].facts.values()) == [True, False]
