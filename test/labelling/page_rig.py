"""Using the page as a person does, at the size that a small laptop leaves it."""

import toys
from playwright.sync_api import expect

from phier.core.errors import DatasetError
from phier.core.query import Fact
from phier.data.dataset import read_dataset
from phier.labelling.sources import dataset_of

LIFTED, ZORP = Fact("Lifted", ("red box",)), Fact("Zorp", ("red box",))
VIDEO = toys.ROOT / "examples" / "kitchen" / "kitchen.mp4"
SCREEN = {"width": 1280, "height": 600}
PATIENCE_MS = 180_000  # a lesson, while other tests have the cores
expect.set_options(timeout=PATIENCE_MS)


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
    page.evaluate("line")  # the page's promise that all that was asked of it is done
    return page


def shown(page):
    return int(page.input_value("#number")) - 1


def unlabelled(folder, count, *facts, seed=0):
    """The toy model was trained on the pictures of seed 0."""
    rows = [{"image": f"{index}.png", "facts": dict.fromkeys(map(str, facts))} for index in range(count)]
    return toys.write_rows(toys.write_boxes(folder, count, seed), rows)


def go(page, number):
    page.fill("#number", str(number))
    return press(page, "Enter")


def add_object(page, name):
    page.click("#to-objects")
    page.fill("#object", name)
    return press(page, "Enter")


def on_screen(page, x, y):
    """Where a pixel of the picture is."""
    area, photo = page.locator("#photo").bounding_box(), page.locator("#photo")
    scale = area["width"] / float(photo.get_attribute("width"))
    return area["x"] + x * scale, area["y"] + y * scale


def drag(page, start, end):
    for point, button in ((start, page.mouse.down), (end, page.mouse.up)):
        page.mouse.move(*on_screen(page, *point))
        button()
    return press(page)


def labels(folder, fact):
    return [one.facts.get(fact) for one in read_dataset(folder)]


def boxes(folder, name):
    return [one.boxes_by_name().get(name) for one in read_dataset(folder)]


def photographs(folder, count=3):
    (toys.write_boxes(folder, count, seed=0) / "labels.jsonl").unlink()
    return folder


def opened(source, out=None, queries=(), count=None):
    return dataset_of(source, out, count, (), queries)


def no_model():
    raise DatasetError("there is no model here")
