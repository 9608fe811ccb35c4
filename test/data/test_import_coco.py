"""`phier import coco`, on exports laid out as each tool lays them out."""

import json
import shutil

import pytest
from imported import facts, save, save_portrait, shade

from phier.data.dataset import read_dataset

LEFT, RIGHT = [0, 1, 2, 3], [5, 1, 2, 3]  # x, y, width and height, in an image of 8 x 6


def export(file, images, categories, annotations, **size):
    """An annotation is its image's and its category's place in their lists, its bbox, and any other keys."""
    content = {
        "info": {"year": ""},
        "images": [{"id": i, "file_name": name, "width": 8, "height": 6} | size for i, name in enumerate(images)],
        "categories": [{"id": i, "name": name, "supercategory": ""} for i, name in enumerate(categories)],
        "annotations": [
            {"id": i, "image_id": image, "category_id": category, "bbox": bbox, "segmentation": [], "iscrowd": 0} | more
            for i, (image, category, bbox, more) in enumerate(annotations)
        ],
    }
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(content))
    return file


def cvat(**attributes):
    return {"attributes": {"occluded": False, "rotation": 0.0} | attributes}


@pytest.fixture
def one(run, tmp_path):
    """Imports one image with these categories and annotations."""

    def command(categories, annotations, *options, **size):
        save(tmp_path / "in" / "a.png", 1)
        file = export(tmp_path / "in" / "a.json", ["a.png"], categories, [(0, *one) for one in annotations], **size)
        shutil.rmtree(tmp_path / "out", ignore_errors=True)
        result = run("coco", file, *options)
        return result if isinstance(result, str) else result[0]

    return command


@pytest.mark.parametrize("given", ["task", "task.zip", "task/annotations/instances_Train.json"])
def test_cvat(run, tmp_path, caplog, given):
    task = tmp_path / "task"
    for index, subset in enumerate(["Train", "Validation"]):
        save(task / "images" / subset / "frame_000000.png", index)
        marks = [(0, 0, LEFT, cvat(is_open=not index, color="Red")), (0, 1, RIGHT, cvat(on_top="drawer", note=""))]
        export(task / "annotations" / f"instances_{subset}.json", ["frame_000000.png"], ["Drawer", "RedCup"], marks)
    shutil.make_archive(task, "zip", task)
    samples = run("coco", tmp_path / given, "--unticked-false")
    assert [(shade(sample), sample.split, facts(sample)) for sample in samples] == [
        (0, "train", {"Open(drawer)": True, "OnTop(red cup, drawer)": True}),
        (1, "val", {"Open(drawer)": False, "OnTop(red cup, drawer)": True}),
    ][: 1 if given.endswith("json") else 2]
    assert samples[0].boxes == {"drawer": (0, 1, 2, 4), "red cup": (5, 1, 7, 4)}
    assert samples[0].attributes == {"drawer": {"colour": "red"}}
    assert not caplog.text


def test_a_checkbox_that_is_not_ticked_is_no_label(one, caplog):
    boxes = cvat(open=False, lit=True, full="no", **{"OnTop(cup, drawer)": False})
    assert facts(one(["drawer"], [(0, LEFT, boxes)])) == {"Lit(drawer)": True, "Full(drawer)": False}
    assert "left out 2 checkboxes that are not ticked" in caplog.text


def test_an_image_with_too_many_boxes_is_refused(one):
    marks = [(0, [index / 4000, 1, 0.01, 3], {}) for index in range(20_000)]
    assert "a.png has 20000 shapes, and the limit is 1000" in one(["cup"], marks)


def test_label_studio(run, tmp_path, caplog):
    names = [
        "images\\0a1b2c3d-a.png",
        "../../label-studio/data/media/upload/3/0a1b2c3d-b.png",
        "/data/local-files/?d=kitchen/my%20c.png",
        "s3://bucket/gone.png",
    ]
    marks = [(0, 0, LEFT, {"ignore": 0}), (1, 1, LEFT, {}), (2, 2, [0, 0, 8, 6], {})]
    source = tmp_path / "test"
    export(source / "result.json", names, ["Open(drawer)", "not Open(drawer)", "(on-top cup table)"], marks)
    assert "name their folder with --images" in run("coco", source)
    for index, name in enumerate(["0a1b2c3d-a.png", "b.png", "my c.png"]):
        save(tmp_path / "photos" / name, index)
    samples = run("coco", source, "--images", tmp_path / "photos")
    assert [(shade(sample), sample.split, facts(sample), list(sample.boxes)) for sample in samples] == [
        (0, None, {"Open(drawer)": True, "Closed(drawer)": False}, ["drawer"]),
        (1, None, {"Open(drawer)": False}, ["drawer"]),
        (2, None, {"on-top(cup, table)": True}, []),
    ]
    assert "left out 1 images" in caplog.text


def test_roboflow(run, tmp_path, caplog):
    for split, names in {"train": ["a_png.rf.01.png", "a_png.rf.02.png"], "valid": ["b_png.rf.03.png"]}.items():
        for name in names:
            save(tmp_path / "in" / split / name, int(name[-6:-4]))
        marks = [(0, 1 + (split == "valid"), ["0", "1.0", "2", "3"], {})]
        export(tmp_path / "in" / split / "_annotations.coco.json", names, ["doors", "door_open", "door-shut"], marks)
    assert [list(sample.boxes) for sample in run("coco", tmp_path / "in", out="plain")] == [
        ["door open"],
        [],
        ["door shut"],
    ]
    assert "no facts" in caplog.text
    meanings = ["--category", "door_open=Open(door)", "--category", "door shut = not Open(door)"]
    first, second, third = run("coco", tmp_path / "in", *meanings, "--query", "Lit(lamp)")
    assert [(one.split, facts(one).get("Open(door)")) for one in (first, second, third)] == [
        ("train", True),
        ("train", None),
        ("val", False),
    ]
    assert first.group == second.group != third.group
    assert (tmp_path / "out" / "labels.csv").read_text().count("Lit(lamp)") == 3
    assert "no category 'dor'. It has: doors, " in run("coco", tmp_path / "in", "--category", "dor=door", out="bad")


def test_several_of_one_category_are_numbered_from_the_left(one, tmp_path, caplog):
    marks = [(0, RIGHT, cvat(state="open")), (0, LEFT, cvat(open="no")), (1, [3, 0, 1, 1], cvat(inside="drawer"))]
    sample = one(["drawer", "cup", "Lit(drawer)"], [*marks, (2, [4, 1, 4, 4], {})])
    assert sample.numbered_boxes == {"drawer#2": (5, 1, 7, 4), "drawer#1": (0, 1, 2, 4)}
    assert (sample.boxes, sample.facts) == ({"cup": (3, 0, 4, 1)}, {})  # what learning takes
    assert facts(read_dataset(tmp_path / "out" / "numbered.jsonl")[0]) == {
        "Open(drawer#2)": True,
        "Closed(drawer#2)": False,
        "Open(drawer#1)": False,
        "Lit(drawer#2)": True,
    }
    assert "left out 1 facts about one of several of 'drawer'" in caplog.text


def test_odd_shapes_and_names(one, caplog):
    marks = [
        (0, [], {"segmentation": [[1, 1, 3, 2, 2, 5]]}),
        (1, [2, 2, 4, 2], cvat(rotation=90.0)),
        (2, [-1, 4, 20, 20], {"iscrowd": 1, "segmentation": {"counts": [1], "size": [6, 8]}} | cvat(weight=0.3)),
        (3, LEFT, {"iscrowd": 1}),
        (3, [9, 0, 1, 1], {}),
    ]
    sample = one(["bottle (glass)", "cup/mug", "table", "person"], marks)
    assert sample.boxes == {"bottle glass": (1, 1, 3, 5), "cup mug": (3, 1, 5, 5), "table": (0, 4, 8, 6)}
    assert all(words in caplog.text for words in ("crowds", "outside their image", "'weight'"))


def test_boxes_follow_an_image_that_was_resized_but_not_one_that_was_turned(one):
    assert one(["cup"], [(0, [4, 2, 4, 6], {})], width=16, height=12).boxes == {"cup": (2, 1, 4, 4)}
    assert "is 8x6 when upright, but was labelled as 6x8" in one(["cup"], [], width=6, height=8)


@pytest.mark.parametrize(
    ("name", "bbox", "wanted"),
    [
        ("result.json", [1, 1, 2, 2], (1, 1, 3, 3)),
        ("other.json", [1, 5, 2, 3], (1, 5, 3, 8)),
        ("other.json", [1, 1, 2, 2], None),  # which may as well have been drawn on the picture as it is stored
        ("result.json", [5, 1, 3, 2], None),  # as this one was
    ],
)
def test_a_portrait_with_its_stored_size_beside_upright_boxes(run, tmp_path, name, bbox, wanted):
    save_portrait(tmp_path / "in" / "a.jpg")
    result = run("coco", export(tmp_path / "in" / name, ["a.jpg"], ["cup"], [(0, 0, bbox, {})]))
    assert result[0].boxes == {"cup": wanted} if wanted else "is 6x8 when upright" in result


@pytest.mark.parametrize(
    ("labels", "folders"),
    [
        ("{}.json", "train val"),
        ("annotations/cups_{}.json", "images/train2024 images/valid"),
        ("{}.json", "train/images val/images"),
    ],
)
def test_each_splits_file_goes_with_its_folder(run, tmp_path, labels, folders):
    for index, (split, folder) in enumerate(zip(["train", "val"], folders.split(), strict=True)):
        save(tmp_path / "in" / folder / "1.png", index)
        export(tmp_path / "in" / labels.format(split), ["1.png"], ["cup"], [])
    assert sorted((shade(one), one.split) for one in run("coco", tmp_path / "in")) == [(0, "train"), (1, "val")]


def test_an_image_never_takes_the_labels_of_a_missing_namesake(run, tmp_path):
    save(tmp_path / "in" / "right" / "0.png", 1)
    export(tmp_path / "in" / "a.json", ["left/0.png", "right/0.png"], ["cup"], [(0, 0, LEFT, {}), (1, 0, RIGHT, {})])
    assert [sample.boxes for sample in run("coco", tmp_path / "in")] == [{"cup": (5, 1, 7, 4)}]


def test_faults_are_named(one, run, tmp_path):
    assert "annotations.0: there is no category with the id 4" in one(["cup"], [(4, LEFT, {})])
    assert "annotations.0.bbox.1" in one(["cup"], [(0, [0, "wide", 1, 1], {})])
    assert "both true and false" in one(["Open(box)", "not Open(box)"], [(0, LEFT, {}), (1, LEFT, {})])
    for name, content, cause in [("a.json", "[]", "no COCO JSON"), ("b.json", '{"ima', "line 1"), ("c.zip", "", "zip")]:
        (tmp_path / name).write_text(content)
        assert cause in run("coco", tmp_path / name)
    assert not (tmp_path / "out").exists()
