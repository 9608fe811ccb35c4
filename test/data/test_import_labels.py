"""`phier import labels` on YOLO, Pascal VOC and LabelMe, laid out as each tool lays them out. Images are 8 x 6."""

import base64
import json
import shutil

import pytest
from imported import facts, save, save_portrait, shade

CUP, LINE = (2, 0, 6, 3), "0 0.5 0.25 0.5 0.5"


@pytest.fixture
def write(tmp_path):
    """Writes files into one folder, and returns that. A number stands for the image of that shade."""

    def files(contents):
        for name, content in contents.items():
            (path := tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
            save(path, content) if isinstance(content, int) else path.write_bytes(content.encode())
        return tmp_path / "in"

    return files


def voc(objects, name="a.png", size=(8, 6)):
    sides = f"<size><width>{size[0]}</width><height>{size[1]}</height></size>"
    return f"<annotation><filename>{name}</filename>{sides}{objects}</annotation>"


def thing(name, box=CUP, more=""):
    sides = "".join(f"<{tag}>{one}</{tag}>" for tag, one in zip(("xmin", "ymin", "xmax", "ymax"), box, strict=True))
    return f"<object>{more}<name>{name}</name><bndbox>{sides}</bndbox></object>"


def labelme(*shapes, **more):
    listed = [{"label": label, "shape_type": kind, "points": points} | rest for label, kind, points, rest in shapes]
    return json.dumps({"shapes": listed, "imagePath": "a.png", "imageWidth": 8, "imageHeight": 6} | more)


@pytest.mark.parametrize(
    ("image", "labels", "more"),
    [
        ("images/{}/a.png", "labels/{}/a.txt", {"data.yaml": "path: /gone\nnames:\n  0: cup\n  1: no"}),
        ("{}/images/a.png", "{}/labels/a.txt", {"data.yaml": "names: ['cup']", "README.roboflow.txt": "2 images"}),
        ("obj_{}_data/a.png", "obj_{}_data/a.txt", {"obj.names": "cup\n", "train.txt": "data/obj_train_data/a.png"}),
        ("{}/a.png", "{}/a.txt", {"train/classes.txt": "\ufeffcup\r\n", "val/classes.txt": "cup", "notes.json": "{}"}),
    ],
    ids=["ultralytics", "roboflow", "cvat", "labelimg"],
)
def test_yolos_layouts(run, write, image, labels, more):
    images = {image.format("train"): 1, image.format("val"): 2}
    folder = write(images | {labels.format("train"): f"{LINE}\r\n\r\n", labels.format("val"): ""} | more)
    wanted = [(1, "train", {"cup": CUP}), (2, "val", {})]
    sources = [folder, shutil.make_archive(folder, "zip", folder), *folder.glob("data.yaml")]
    for index, source in enumerate(sources):
        assert [(shade(one), one.split, one.boxes) for one in run("labels", source, out=str(index))] == wanted
    (alone,) = run("labels", (folder / labels.format("train")).parent)
    assert (shade(alone), alone.boxes) == (1, {"cup": CUP})


@pytest.mark.parametrize(
    ("line", "more"),
    [(f"{LINE} 0.9", ""), ("0 0.25 0.5 0.5 0 0.75 0.25", ""), (f"{LINE} 0.1 0.1 2 0.9 0.9 1", "kpt_shape: [2, 3]")],
    ids=["confidence", "outline", "keypoints"],
)
def test_yolos_other_lines_give_their_boxes(run, write, line, more):
    (sample,) = run("labels", write({"a.png": 1, "a.txt": line, "data.yaml": f"names: [cup]\n{more}"}))
    assert sample.boxes == {"cup": CUP}


def test_yolos_shares_are_of_the_upright_portrait(run, write):
    save_portrait(write({"a.txt": LINE, "classes.txt": "cup"}) / "a.jpg")
    assert run("labels", write({}))[0].boxes == {"cup": (1.5, 0, 4.5, 4)}


def test_every_box_of_a_name_is_listed_and_absence_only_if_the_labels_are_complete(run, write, tmp_path, caplog):
    files = {"a.png": 1, "a.txt": f"0 0.875 0.5 0.25 1\n{LINE}", "b.png": 2, "b.txt": f"1{LINE[1:]}", "c.png": 3}
    folder = write(files | {"classes.txt": "cup\nplate\nnever drawn"})
    assert [one.absent for one in run("labels", folder, out="plain")] == [set(), set()]
    assert "left out 1 images that the labels do not name, such as c.png" in caplog.text
    run("labels", folder, "--complete")
    assert [json.loads(line)["boxes"] for line in (tmp_path / "out/labels.jsonl").read_text().splitlines()] == [
        {"cup": [[*CUP], [6, 0, 8, 6]], "plate": []},
        {"cup": [], "plate": [[*CUP]]},
    ]


def test_pascal_voc(run, write):
    head = "<part><name>head</name><bndbox><xmin>0</xmin></bndbox></part>"
    is_open = "<attributes><attribute><name>open</name><value>True</value></attribute></attributes>"
    files = {"JPEGImages/a.jpg": 1, "SegmentationClass/a.png": 9, "JPEGImages/b.jpg": 2, "JPEGImages/c.jpg": 3}
    files |= {"ImageSets/Main/train.txt": "a\n", "ImageSets/Main/val.txt": "b\n", "ImageSets/Main/cup_val.txt": "b -1"}
    files["Annotations/a.xml"] = voc(thing("Tür", more=head) + thing("drawer", (1.5, 4, 0, 6), is_open), "a.jpg")
    files["Annotations/b.xml"] = voc(thing("cup"), "c.jpg", (0, 0))  # since renamed
    for given in ("", "Annotations"):
        first, second = run("labels", write(files) / given, out=f"out{given}")
        assert (shade(first), first.split, facts(first)) == (1, "train", {"Open(drawer)": True})
        assert first.boxes == {"tür": CUP, "drawer": (0, 4, 1.5, 6)}
        assert (shade(second), second.split, second.boxes) == (2, "val", {"cup": CUP})


def test_labelme(run, write, caplog):
    content = labelme(
        ("cup", "rectangle", [[6, 3], [2, 0]], {"flags": {"full": False}}),
        ("plate", "circle", [[3, 3], [3, 5]], {}),
        ("sofa", "polygon", [[0, 1], [1, 1], [1, 2]], {"group_id": 0}),
        ("sofa", "polygon", [[6, 1], [7, 1], [7, 4]], {"group_id": 0}),
        ("tip", "point", [[1, 1]], {}),
        flags={"Lit(lamp)": False, "OnTop(cup, plate)": True},
        imagePath="..\\photos\\a.png",
    )
    source = write({"photos/a.png": 1, "json/a.json": content})
    assert facts(run("labels", source, out="ticked")[0]) == {"OnTop(cup, plate)": True}
    (sample,) = run("labels", source, "--unticked-false")
    assert sample.boxes == {"cup": CUP, "plate": (1, 1, 5, 5), "sofa": (0, 1, 7, 4)}
    assert facts(sample) == {"Full(cup)": False, "Lit(lamp)": False, "OnTop(cup, plate)": True}
    assert "left out 1 points and lines" in caplog.text


def test_labelmes_image_may_be_inside_its_file(run, write, tmp_path):
    save(tmp_path / "gone.png", 4)
    content = labelme(imageData=base64.b64encode((tmp_path / "gone.png").read_bytes()).decode())
    assert [shade(one) for one in run("labels", write({"a.json": content}))] == [4]


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"a.txt": LINE}, "nothing names their classes"),
        ({"a.txt": f"{LINE}\n1{LINE[1:]}", "classes.txt": "cup"}, "a.txt, line 2: "),
        ({"a.txt": "0 2 0 6 3", "classes.txt": "cup"}, "not from 0 to 1"),
        ({"a.txt": "0 0,5 0,5 0,1 0,1", "classes.txt": "cup"}, "is no YOLO label"),
        ({"a.txt": LINE, "classes.txt": "cup", "data.yaml": "names: [mug]"}, "name different classes"),
        ({"a.xml": voc(thing("cup"))[:-9]}, "a.xml is not XML"),
        ({"a.xml": voc(thing("cup", (0, 0, "wide", 1)))}, "a.xml, object 1: xmax"),
        ({"a.json": labelme(("cup", "polygon", [[1]], {}))}, "a.json: shapes.0.points"),
        ({"a.xml": "<annotations/>"}, "holds no COCO JSON, LabelMe, Pascal VOC or YOLO labels"),
    ],
)
def test_faults_are_named(run, write, tmp_path, files, words):
    assert words in run("labels", write({"a.png": 1} | files))
    assert not (tmp_path / "out").exists()
