"""Record what a release stores and answers, for the tests beside this file. Never rewrite a release's folder.

cd A_CHECKOUT_OF_THE_RELEASE && PYTHONPATH=.:test python PATH/TO/record_answers.py PATH/TO/VERSION

Each release has its own function, which uses that release's internals and so runs only in its checkout.
"""

import json
import lzma
import math
import shutil
import sys
import tempfile
from contextlib import closing
from itertools import permutations
from pathlib import Path

import numpy as np
from PIL import Image

import phier
from phier.cli import main

FRAMES, TAUGHT_FRAMES, FACTS = 12, 8, 24  # of each scene; of those, saved as examples; and asked of a frame
FAULTS = ["OnTop(cup", "Wobbly(table)", "OnTop(table)", "OnTop(table, table)", "HasAttribute(table)"]


def read_rows(folder):
    rows = map(json.loads, (folder / "labels.jsonl").read_text().splitlines())
    return [row | {"image": folder / row["image"]} for row in rows]


def render(scene, scratch):
    main(["render", scene, "--out", str(scratch / scene), "--count", str(FRAMES), "--seed", "11", "--split", "test"])
    return read_rows(scratch / scene)


def labelled(row, rng):
    """As many true facts as false ones, where the frame has them."""
    sides = ([text for text, label in row["facts"].items() if label is side] for side in (True, False))
    return [str(text) for side in sides for text in rng.permutation(side)[: FACTS // 2]]


def unlabelled(row):
    """A negation, a converse, an opposite, an attribute, and names that no model was trained with."""
    a, b = list(row["boxes"])[-2:]
    own = [f"not OnTop({a}, {b})", f"Contains({b}, {a})", f"RightOf({a}, {b})", f"OnRight({a})", f"Stacked({a}, {b})"]
    return [*own, f"HasAttribute({a}, red)", f"LeftOf(cube, {a})", "OnTop(giraffe, desk)", "Clear(block_red)", *FAULTS]


def as_rows(answers):
    return [
        (one.query, one.truth.name, None if math.isnan(one.probability) else one.probability, one.reason)
        for one in answers
    ]


def westward(row):
    width = Image.open(row["image"]).width
    return {name: (box[0] + box[2]) / 2 / width for name, box in row["boxes"].items() if name.endswith(" block")}


def teach(rows, folder):
    """A new predicate, a corrected one, and an object from its boxes, as a node's teaching folder holds them."""
    (folder / "examples").mkdir(parents=True)
    with (folder / "examples" / "labels.jsonl").open("w") as file:
        for index, row in enumerate(rows):
            places = westward(row)
            facts = {f"Westward({name})": place < 0.5 for name, place in places.items()}
            facts |= {f"LeftOf({a}, {b})": places[a] > places[b] for a in places for b in places if a != b}
            boxes = {"zorp": row["boxes"]["drawer"]} if "drawer" in row["boxes"] and index < 3 else {}
            shutil.copyfile(row["image"], folder / "examples" / f"{index}.png")
            file.write(json.dumps({"image": f"{index}.png", "facts": facts, "boxes": boxes}) + "\n")
    model = phier.load("household", "cpu", runtime="torch")
    print(phier.adapt(folder / "examples", model, out=folder / "models" / "0001"))
    (folder / "teaching.json").write_text(json.dumps({"format_version": 1, "history": {"household": ["0001"]}}) + "\n")


def record_0_1(out, scratch):
    rng, desks = np.random.default_rng(0), read_rows(next(Path("test").glob("*/calvin")))
    scenes = {"household": render("household", scratch), "blocks": render("blocks", scratch), "calvin": desks[:FRAMES]}
    teach(desks[-TAUGHT_FRAMES:], out / "teaching")
    (out / "images").mkdir()
    asked = {}
    for scene, rows in scenes.items():
        for index, row in enumerate(rows):
            name = f"images/{scene}_{index}{row['image'].suffix}"
            shutil.copyfile(row["image"], out / name)
            asked[name] = labelled(row, rng) + (unlabelled(row) if index < 2 else [])
    taught = ["Westward(red block)", "not Westward(blue block)", "Westward(table)", "LeftOf(zorp, red block)"]
    on = {scene: [name for name in asked if scene in name] for scene in scenes}
    plans = {
        "household": (on["household"] + on["blocks"] + on["calvin"][:4], []),
        "household-fast": (on["household"] + on["blocks"] + on["calvin"][:4], []),
        "calvin": (on["calvin"] + on["blocks"][:1], []),
        "teaching/models/0001": (on["calvin"][:4] + on["blocks"][:2], [*taught, "RightOf(red block, blue block)"]),
    }
    answers = {}
    for name, (images, more) in plans.items():
        model = phier.load(out / name if "/" in name else name, "cpu", runtime="torch")
        answers[name] = {image: as_rows(model.ask(out / image, asked[image] + more)) for image in images}
    lpr = phier.load_attributes(device="cpu", runtime="torch")
    descriptions = {
        image: [(one.attribute, one.object, one.probability) for one in lpr.describe(out / image)[:3]]
        for image in on["household"][:2] + on["blocks"][:2]
    }
    content = json.dumps({"answers": answers, "descriptions": descriptions})
    (out / "answers.json.xz").write_bytes(lzma.compress(content.encode()))


def site_labels(row):
    """A new predicate, LeftOf as the robot sees it from behind the desk, and a state. `zorp` is the button."""
    boxes = row["boxes"] | {"zorp": row["boxes"]["button"]}
    middles = {name: np.add(box[:2], box[2:]) / 2 / Image.open(row["image"]).width for name, box in boxes.items()}
    blocks = [name for name in boxes if name.endswith(" block")]
    facts = {"Open(drawer)": row["facts"]["Open(drawer)"]}
    for predicate, axis, sign, names in (("Higher", 1, -1, [*blocks, "zorp", "drawer"]), ("LeftOf", 0, 1, blocks)):
        leads = {(a, b): sign * (middles[a] - middles[b])[axis] for a, b in permutations(names, 2)}
        facts |= {f"{predicate}({a}, {b})": bool(lead > 0) for (a, b), lead in leads.items() if abs(lead) > 0.05}
    return facts, {name: boxes[name] for name in ("zorp", "drawer")}


def teach_as_a_node(rows, shot, folder, cache):
    from phier.core.query import parse_query
    from phier.storage.teaching_folder import TeachingFolder

    teaching, saved = TeachingFolder(folder, "household"), {}

    def save(picture, facts, boxes, **geometry):
        labels = {parse_query(text).fact: label for text, label in facts.items()}
        saved[teaching.save_example(picture, labels, boxes, **geometry)[0].name] = {"facts": facts, "boxes": boxes}

    for row in rows:
        save(np.asarray(Image.open(row["image"])), *site_labels(row))
    save(shot.picture, {"Higher(red box, blue box)": True}, {}, **shot.geometry)
    with teaching.new_model() as out:
        print(phier.adapt(teaching.examples, phier.load(device="cpu", runtime="torch"), out=out, cache=cache))
    teaching.add(str(out))
    return saved


def label_in_the_page(rows, folder, model):
    """The requests that the page sends for two labelled pictures, one with a box, and a third that is skipped."""
    from phier.labelling.server import make_app
    from phier.labelling.sources import dataset_of
    from phier.labelling.store import Store
    from phier.labelling.worker import Worker

    folder.mkdir()
    for index, row in enumerate(rows):
        shutil.copyfile(row["image"], folder / f"desk {index}.png")
    store = Store(dataset_of(folder, None, len(rows), (), ()))
    with closing(Worker(store, lambda: model)) as worker:
        client = make_app(store, worker, "token").test_client()

        def send(path, **body):
            reply = client.post(f"{path}?token=token", json=body)
            assert reply.status_code == 200, reply.json

        for query in ("Open(drawer)", "Lifted(blue block)"):
            send("/queries", query=query)
            for number, row in enumerate(rows[:2], 1):
                send(f"/pictures/{number}/mark", query=query, mark=str(row["facts"][query]).lower(), was=None)
            send("/pictures/3/mark", query=query, mark="skip", was=None)
        send("/pictures/1/box", name="zorp", box=rows[0]["boxes"]["button"], was=None)


def about(names):
    """Every kind of query on these objects, of which the first is the support."""
    support, *things = names
    relations = ("OnTop", "LeftOf", "NextTo", "Touching", "InFrontOf", "Higher")
    queries = [f"{one}({a}, {b})" for one in relations for a, b in permutations(things, 2)]
    queries += [f"{one}({a}, {support})" for one in ("OnTop", "Inside", "Beneath") for a in things]
    queries += [f"{one}({a})" for one in ("Clear", "Lifted", "OnLeft", "Upright", "Visible") for a in things]
    a, b = things[:2]
    return [*queries, f"not OnTop({a}, {b})", f"Under({b}, {a})", f"RightOf({a}, {b})", f"Stacked({a}, {b})"]


def about_several(kind, support):
    single = [
        f"{one}({which})" for one in ("Clear", "Lifted") for which in (f"any {kind}", f"every {kind}", f"{kind}#1")
    ]
    on = [f"OnTop({which}, {support})" for which in (f"any {kind}", f"every {kind}", f"{kind}#1", f"{kind}#2")]
    return [
        *single,
        *on,
        f"OnTop(any {kind}, any {kind})",
        *(f"{one}({kind}#1, {kind}#2)" for one in ("LeftOf", "Higher")),
    ]


def cases(kitchen, tower, shot):
    """Each has a picture, the other arguments of `ask`, and queries. The desks are unlike the training renders."""

    def case(image, queries, **given):
        return {"image": f"../0.1.0/images/{image}.png", "given": given, "queries": queries}

    def as_cubes(queries):
        return [*queries, *(query.replace("block", "cube") for query in queries if "block" in query)]

    on_desk = as_cubes(about(["table", "red block", "blue block", "zorp"]) + about_several("block", "table"))
    on_desk += ["Open(drawer)", "Closed(drawer)", "HasAttribute(drawer, open)", "Inside(pink block, drawer)"]
    on_desk += ["Higher(zorp, drawer)", "Higher(drawer, zorp)", "TurnedOn(lightbulb)", "Holding(gripper, blue block)"]
    blocks = as_cubes(about(["table", "green block", "yellow block", "pink block"]) + about_several("block", "table"))
    meal = about(["breakfast table", "cola bottle", "book", "croissant"]) + about_several("bottle", "book")
    oven = [*about(["countertop", "microwave", "pizza", "club sandwich"]), "Inside(club sandwich, microwave)"]
    oven += [f"{state}({name})" for state in ("Open", "Closed") for name in ("microwave", "drawer", "bottom cabinet")]
    cubes = {name.replace("block", "cube"): box for name, box in tower["boxes"].items()}
    boxes = about(["table", "red box", "blue box"])
    depth = {"depth": "depth/tower_depth.png", "intrinsics": shot.intrinsics, "up": shot.up}
    return {
        **{f"desk {index}": case(f"calvin_{index}", on_desk) for index in (0, 7, 9)},
        "blocks": case("blocks_4", blocks),
        "blocks, with boxes": case("blocks_4", blocks, objects=tower["boxes"] | cubes),
        "a lifted block": case("blocks_8", blocks),
        "a meal": case("household_0", meal),
        "a kitchen": case("household_10", oven),
        "a kitchen, with boxes": case("household_10", oven, objects=kitchen["boxes"]),
        "depth": {"image": "depth/tower.png", "given": depth, "queries": boxes},
        "depth, with boxes": {"image": "depth/tower.png", "given": depth | {"objects": shot.boxes}, "queries": boxes},
    }


def record_0_2(out, scratch):
    import depth_scenes

    desks, shot = read_rows(next(Path("test").glob("*/calvin"))), depth_scenes.shoot()
    shown = [desks[index] for index in (12, 13, 14, 16, 17, 18, 19, 20, 21, 24, 25, 28, 33, 35)]  # seven are open
    examples = teach_as_a_node(shown, depth_scenes.shoot(pitch=30), out / "teaching", scratch / "cache")
    model = phier.load(out / "teaching" / "models" / "0001", "cpu", runtime="torch")
    label_in_the_page(desks[:3], out / "labelled", model)
    (out / "depth").mkdir()
    depth_scenes.write_row(out / "depth", "tower", shot, {})
    asked = cases(render("household", scratch)[10], render("blocks", scratch)[4], shot)
    for one in asked.values():
        given = {key: out / value if key == "depth" else value for key, value in one["given"].items()}
        one["answers"] = as_rows(model.ask(out / one["image"], one.pop("queries"), **given))
    (out / "answers.json.xz").write_bytes(lzma.compress(json.dumps({"cases": asked, "examples": examples}).encode()))
    for lock in out.rglob("*.lock"):
        lock.unlink()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        {"0.1.0": record_0_1, "0.2.0": record_0_2}[phier.__version__](Path(sys.argv[1]).resolve(), Path(folder))
