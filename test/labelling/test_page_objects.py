"""The page in Chromium: boxing objects."""

import numpy as np
import pytest
import toys
from page_rig import (
    LIFTED,
    VIDEO,
    ZORP,
    add_object,
    boxes,
    drag,
    go,
    labels,
    no_model,
    on_screen,
    opened,
    press,
    shown,
    unlabelled,
)
from phier_ros.action import Adapt
from phier_ros.srv import SaveExample
from PIL import Image
from playwright.sync_api import expect
from ros_rig import raw, toy_rig

import phier
from phier.data.dataset import read_dataset
from phier.labelling.store import Store
from phier.perception.settings import Finding


def test_boxes_are_drawn_and_corrected_in_pixels_of_the_upright_picture_at_any_zoom(tmp_path, serve, tab):
    def box(page):
        (found,) = boxes(tmp_path, "odd part")
        return found and found[0]

    (exif := Image.Exif())[0x0112] = 6  # a photograph that was taken upright
    Image.new("RGB", (2000, 1000), "grey").save(tmp_path / "a.jpg", exif=exif)
    page = add_object(tab(serve(toys.write_rows(tmp_path, [{"image": "a.jpg", "facts": {}}]), no_model)), "Odd_Part")
    assert box(drag(page, (600, 900), (200, 300))) == pytest.approx((200, 300, 600, 900), abs=5)
    assert (drawn := box(drag(page, (600, 900), (1200, 1500)))) == pytest.approx((200, 300, 1000, 1500), abs=5)
    moved = box(press(page, "b", "ArrowDown", "Shift+ArrowLeft", "Enter"))
    assert moved == (drawn[0], drawn[1] + 20, drawn[2] - 10, drawn[3] + 20)
    assert [box(press(page, key)) for key in ("Delete", "u", "Control+z")] == [None, moved, drawn]

    page.mouse.move(*(spot := on_screen(page, 100, 100)))
    with page.expect_response("**/1.jpg?*&whole") as whole:
        page.mouse.wheel(0, -1200)
    assert (whole.value.ok, on_screen(page, 100, 100)) == (True, pytest.approx(spot, abs=20))
    assert box(drag(page, (100, 100), (109, 106))) == (100, 100, 109, 106)  # two pixels of the screen, unzoomed
    assert press(page, "0").get_attribute("#canvas", "viewBox") == "0,0,1000,2000"


def test_found_boxes_are_accepted_or_rejected_and_the_page_leads_on(tmp_path, toy, serve, tab, monkeypatch):
    def offered():
        expect(page.locator("#objects")).to_contain_text("1 offered")
        (found,) = sure[shown(page)]
        return pytest.approx(found.box, abs=0.5)

    def saved():
        return boxes(tmp_path, "red box")[shown(page)]

    sure = [toy.look(one.image).objects("red box") for one in read_dataset(unlabelled(tmp_path, 5, LIFTED))]
    monkeypatch.setattr(Finding, "present_above", 1.0)  # a box is offered even if the model doubts it
    page = tab(serve(tmp_path, lambda: toy))
    expect(page.locator("[aria-current=step]")).to_contain_text("Box red box in 3 more pictures.")
    expect(page.locator("#teach-need")).to_contain_text("Needs enough boxes or labels")
    found = offered()
    assert saved() is None
    press(page, "y")
    assert saved() == [found]

    press(page, "ArrowRight")
    offered()
    expect(press(page, "x").locator("#boxes .found")).to_have_count(0)
    assert saved() is None  # it may be elsewhere
    press(page, "n")
    assert saved() == []
    expect(page.locator("#objects-need")).to_have_text("Box red box in 2 more pictures.")

    for _ in range(2):
        press(page, "ArrowRight")
        offered()
        page.get_by_role("button", name="Right").click()
    expect(page.locator("#objects-need")).to_have_text("Enough. Label the facts next.")
    expect(press(page, "t").locator("[aria-current=step]")).to_contain_text("Needs 9 more labels.")
    expect(page.locator("#teach-need")).to_have_text("Press L.")


def test_several_of_a_kind_are_boxed_and_a_mistyped_object_is_removed(tmp_path, serve, tab):
    page = add_object(tab(link := serve(unlabelled(tmp_path, 2), no_model) + "#1"), "cpu")
    for start, end in (((2, 2), (20, 20)), ((40, 40), (60, 60)), ((4, 4), (22, 22))):  # the last corrects the first
        drag(page, start, end)
    press(page, "Shift+B", "Enter")
    assert boxes(tmp_path, "cpu") == [[(4, 4, 22, 22), (26, 26, 38, 38), (40, 40, 60, 60)], None]
    page.mouse.click(*on_screen(page, 50, 50))
    press(page, "Delete")
    press(page, "p", "Delete")
    assert boxes(tmp_path, "cpu") == [[(26, 26, 38, 38)], None]
    page = go(tab(link), 2)
    expect(page.locator("#boxes g")).to_have_count(0)  # photographs are no video
    page.get_by_role("button", name="Remove cpu").click()
    page.get_by_role("button", name="Delete the labels").click()
    expect(press(page).locator("#objects")).to_be_empty()
    assert (boxes(tmp_path, "cpu"), Store(tmp_path).objects()) == ([None, None], [])


def test_a_videos_box_is_offered_again_until_the_thing_is_gone(tmp_path, serve, tab):
    page = add_object(tab(serve(dataset := opened(VIDEO, tmp_path / "out", count=4), no_model) + "#1"), "cup")
    page.select_option("#order", "all")
    for start, end in (((20, 20), (60, 60)), ((100, 100), (150, 150))):
        drag(page, start, end)
    first = boxes(dataset, "cup")[0]
    press(press(page, "ArrowRight"), "y")
    drag(page, (150, 150), (180, 170))  # a grip of the second offer
    expect(page.locator("#boxes .found")).to_have_count(0)
    press(press(page, "ArrowRight"), "n")
    expect(press(page, "ArrowRight").locator("#boxes g")).to_have_count(0)
    assert boxes(dataset, "cup") == [first, [first[0], pytest.approx((100, 100, 180, 170), abs=1)], [], None]


def test_a_running_nodes_examples_are_corrected_taught_and_certified_on(ros, toy_folder, tmp_path, serve, tab):
    def save(seed):
        picture, drawn = toys.draw_boxes(np.random.default_rng(seed))
        rig.play(raw(picture))
        rig.ask_now([str(LIFTED)])
        label = {"true_facts" if drawn["red box"][1] < 26 else "false_facts": [str(ZORP)]}
        assert rig.call(SaveExample, "save_example", **label).examples == seed - 99
        return drawn["red box"]

    with toy_rig(toy_folder, teaching=True, teaching_folder=tmp_path) as rig:
        rig.ready()
        x0, y0, x1, y1 = save(100)
        page = tab(serve(examples := opened(tmp_path), no_model))
        save(101)
        press(drag(page, (x0, y0), (x1, y1)), "s")
        for seed in range(102, 108):
            save(seed)
        press(go(page, 8), "n")
        expect(page.locator("#total")).to_have_text("of 8 · 7 labelled")
        assert boxes(examples, "red box") == [[(x0, y0, x1, y1)], *[None] * 6, []]
        assert [label is None for label in labels(examples, ZORP)] == [True] + [False] * 7
        result = rig.outcome(rig.start(Adapt, "adapt"))
        assert (result.error_code, [one.facts for one in result.comparisons]) == (0, [7]), result.message

        page = tab(serve(examples, lambda: phier.load(result.model, "cpu")))
        for seed in range(108, 110):
            save(seed)
        expect(press(page, "v").locator("#promised")).to_contain_text("From 2 pictures")
        expect(page.locator("#promised")).to_contain_text("8 pictures are left out: the model learned from them")
        expect(page.locator("#certify-need")).to_contain_text("Zorp needs about")
