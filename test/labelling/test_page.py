"""The page in Chromium: labelling facts, and teaching from them."""

import json
import shlex
import shutil

import toys
from page_rig import (
    LIFTED,
    SCREEN,
    VIDEO,
    ZORP,
    add_object,
    boxes,
    drag,
    go,
    labels,
    no_model,
    opened,
    photographs,
    press,
    shown,
    unlabelled,
)
from PIL import Image
from playwright.sync_api import expect

import phier
from phier.data.dataset import read_dataset
from phier.labelling.store import Store


def assert_adapt_agrees(dataset, model):
    phier.adapt(dataset, model, out=dataset / "adapted")
    ours, adapts = ((dataset / name / "weights.safetensors").read_bytes() for name in ("models/0001", "adapted"))
    assert ours == adapts


def test_label_by_keyboard_teach_and_correct_a_wrong_label(tmp_path, toy, serve, tab):
    drawn = [one.boxes["red box"] for one in read_dataset(toys.write_boxes(tmp_path, 40, seed=0))]
    truths = [None if abs(box[0] - 26) < 6 else box[0] > 26 for box in drawn]
    page = tab(serve(unlabelled(tmp_path, 40), lambda: toy))
    expect(page.locator("#predicates option[value=LeftOf]")).to_have_text("2 objects")
    press(page, "q").keyboard.type("Zorp\nred_box\n")
    expect(page.locator(".count")).to_have_text("0 true, 0 false. Needs 5 more true and 5 more false.")
    press(page, "l")
    expect(page.locator("#report")).to_contain_text("No picture has a label")
    press(page, "Escape")
    given = {}
    while min([*given.values()].count(label) for label in (True, False)) < 7:
        given[shown(page)] = truths[shown(page)]
        press(page, {True: "t", False: "f", None: "s"}[truths[shown(page)]])
    expect(page.locator(".count")).to_contain_text("Enough to teach.")
    assert [one.facts.get(ZORP) for one in read_dataset(tmp_path)] == [given.get(index) for index in range(40)]

    slip = sorted((index for index in given if given[index]), key=lambda index: drawn[index][0])[3]
    press(go(page, slip + 1), "f", "l")
    launch = shlex.split(page.inner_text("#launch"))
    assert launch == ["ros2", "launch", "phier_ros", "classifier.launch.py", f"model:={tmp_path / 'models' / '0001'}"]
    count = sum(label is not None for label in given.values())
    _, before, after = page.locator("#report td").all_inner_texts()
    assert before == f"0 of {count} right, {count} UNKNOWN"
    assert int(after.split()[0]) < count  # a model that had learned the slip would not be asked about it
    assert_adapt_agrees(tmp_path, toy)

    page.locator("#misses button", has=page.get_by_alt_text(f"Picture {slip + 1}", exact=True)).press("Enter")
    assert shown(press(page)) == slip
    press(page, "t", "l")
    expect(page.locator("#launch")).to_contain_text("0002")
    expect(page.locator("#report h2").first).to_have_text("The new model is better.")

    page.reload()
    press(page).get_by_role("button", name="Show result").click()
    expect(page.locator("#launch")).to_contain_text("0002")
    expect(press(page, "Escape", "l").locator("#launch")).to_contain_text("0002")  # since no label has changed

    expect(page.locator("#certify-need")).to_contain_text("45 more true and 45 more false. Press R to label them.")
    expect(press(press(page, "Escape", "r"), "t", "l").locator("#launch")).to_contain_text(
        "0002"
    )  # nor any of the lesson's
    expect(press(page, "Escape", "v").locator("#promised")).to_contain_text("pictures are left out: the model learned")


def test_a_guess_is_saved_only_when_accepted_and_undo_takes_it_back(tmp_path, toy, lifted, serve, tab):
    unlabelled(tmp_path, 2, LIFTED)
    Image.fromarray(lifted[True]).save(tmp_path / "0.png")
    page = tab(serve(tmp_path, lambda: toy) + "#1")
    expect(page.locator(".guess")).to_contain_text("Model: TRUE")
    expect(page.locator("#boxes .found")).to_have_text("red box")
    press(page, "ArrowRight", "ArrowLeft")
    assert [one.facts for one in read_dataset(tmp_path)] == [{}, {}]
    page.get_by_role("button", name="Accept").click()
    assert (shown(press(page)), [one.facts for one in read_dataset(tmp_path)]) == (1, [{LIFTED: True}, {}])
    assert (shown(press(page, "u")), [one.facts for one in read_dataset(tmp_path)]) == (0, [{}, {}])


def test_guesses_and_lessons_heed_a_rows_up(tmp_path, toy, serve, tab):
    rows = []
    for index, sample in enumerate(read_dataset(toys.write_boxes(tmp_path, 12, seed=0))):
        Image.open(sample.image).rotate(180).save(tmp_path / f"turned {index}.png")
        label = sample.boxes["red box"][0] > 26
        rows.append({"image": f"turned {index}.png", "facts": {str(ZORP): label}, "up": [0, 1, 0]})
    page = tab(serve(toys.write_rows(tmp_path, rows), lambda: toy) + "#1")
    expect(page.locator("#boxes .found")).to_have_count(1)
    (found,) = toy.look(tmp_path / "turned 0.png", up=(0, 1, 0)).objects("red box")
    assert page.evaluate("shown.objects[0].found") == [[*found.box]]
    expect(press(page, "l").locator("#launch")).to_be_visible()
    assert_adapt_agrees(tmp_path, toy)


def test_with_only_copies_left_teaching_is_advised_only_if_the_labels_are_enough(tmp_path, serve, tab):
    unlabelled(tmp_path, 2, LIFTED)
    shutil.copy(tmp_path / "0.png", tmp_path / "1.png")
    page = press(tab(serve(tmp_path, no_model)), "t")
    expect(page.locator("#message")).to_contain_text(
        "1 that look like ones you have seen. Some labels are still too few"
    )


def test_two_tabs_do_not_overwrite_each_other(tmp_path, serve, tab):
    link = serve(unlabelled(tmp_path, 1, LIFTED, ZORP), no_model)
    first, second = tab(link), tab(link)
    press(first, "t")
    press(second, "f")
    expect(second.locator("#trouble")).to_contain_text("was changed meanwhile")
    expect(second.locator("[aria-pressed=true].true")).to_have_count(1)
    press(second, "ArrowDown", "f")
    assert read_dataset(tmp_path)[0].facts == {LIFTED: True, ZORP: False}


def test_odd_names_stay_text_and_unreadable_pictures_are_skipped_among_5000(tmp_path, serve, tab):
    odd, facts = "<img src=x onerror=alert(1)>", dict.fromkeys(f"Near(red box, thing {index})" for index in range(8))
    (toys.write_boxes(tmp_path, 1, seed=0) / f"{odd}.png").write_text("no picture")
    rows = [{"image": f"{odd}.png", "facts": facts, "boxes": {odd: [1, 1, 5, 5]}}, {"image": "0.png", "facts": {}}]
    toys.write_rows(tmp_path, rows + [{"image": f"lost {index}.png", "facts": {}} for index in range(4998)])
    page = tab(serve(tmp_path, no_model) + "#1")
    for place in ("#unreadable", "#caption", "#objects"):
        expect(page.locator(place)).to_contain_text(odd)
    assert page.locator("img").count() == 0
    assert page.locator("*").count() < 400
    assert page.evaluate("[document.body.scrollWidth, document.body.scrollHeight]") == [*SCREEN.values()]
    for control in ("#teach", "#certify", "#predicate", "#remove-box", "#message"):
        expect(page.locator(control).locator("..")).to_be_in_viewport(ratio=0.99)
    assert shown(press(press(page, "t"), "s")) == 1
    first = json.loads((tmp_path / "labels.jsonl").read_text().splitlines()[0])
    assert (first["facts"], first["skipped"]) == (facts, [*facts])


def test_a_videos_frames_keep_their_numbers_when_some_get_boxes_or_are_skipped(tmp_path, serve, tab):
    Store(dataset := opened(VIDEO, tmp_path / "out", count=4)).add_query(LIFTED)
    frames = [one.image for one in read_dataset(dataset)]
    page = drag(go(tab(serve(dataset, no_model)), 3), (20, 20), (90, 90))
    press(go(page, 4), "s")
    again = tab(serve(opened(VIDEO, dataset), no_model) + "#3")
    expect(again.locator("#caption")).to_contain_text(frames[2].name)
    expect(again.locator("#boxes .own")).to_have_count(1)
    assert [one.image for one in read_dataset(dataset)] == frames


def test_news_neither_hides_another_windows_box_nor_swallows_a_click(tmp_path, serve, tab):
    def hear_news():
        second.evaluate("dispatchEvent(new Event('focus')), askForNews()")
        press(second)

    link = serve(unlabelled(tmp_path, 1, LIFTED), no_model)
    first, second = tab(link), tab(link)
    drag(first, (5, 5), (20, 20))
    hear_news()
    expect(drag(second, (30, 30), (50, 50)).locator("#trouble")).to_contain_text("was changed meanwhile")
    assert boxes(tmp_path, "red box") == [[(5, 5, 20, 20)]]
    second.get_by_role("button", name="False").hover()
    second.mouse.down()
    hear_news()
    second.mouse.up()
    press(second)
    assert labels(tmp_path, LIFTED) == [False]


def test_the_menu_of_orders_does_not_keep_the_keys(tmp_path, serve, tab):
    page = tab(serve(unlabelled(tmp_path, 2, LIFTED, ZORP), no_model))
    page.focus("#order")
    page.select_option("#order", label="All, in order")
    page.focus("#order")  # as when the choice is made once more
    press(page, "ArrowDown", "t")
    assert (page.input_value("#order"), read_dataset(tmp_path)[0].facts) == ("all", {ZORP: True})


def test_keys_that_outrun_a_slow_link_land_in_order_or_are_refused_aloud(tmp_path, serve, tab):
    def while_no_reply_comes(*keys):
        """Each key comes with the second at which it is pressed."""
        held = []
        page.route("**/mark?*", lambda route: held.append(route), times=1)
        for second, key in keys:
            page.clock.set_fixed_time(second)
            page.keyboard.press(key)
        while not held:
            page.wait_for_timeout(10)
        held[0].continue_()
        return press(page)

    page = tab(serve(unlabelled(tmp_path, 9, LIFTED), no_model) + "#1")
    page.select_option("#order", "all")
    while_no_reply_comes(*((10 + 0.3 * index, key) for index, key in enumerate("tftftf")))
    assert labels(tmp_path, LIFTED) == [True, False] * 3 + [None] * 3
    while_no_reply_comes((20, "t"), (22, "t"), (22.3, "f"))  # pressed again, since nothing seemed to happen
    expect(page.locator("#trouble")).to_contain_text("before picture 8 was on the screen")
    go(page, 9)
    while_no_reply_comes((30, "f"), (30.3, "f"))  # the next is the first, whose label was not seen
    expect(page.locator("#trouble")).to_contain_text("before picture 1 was on the screen")
    assert labels(tmp_path, LIFTED) == [True, False] * 3 + [True, None, False]


def test_the_mark_that_is_shown_is_saved_only_if_the_server_says_so(tmp_path, serve, tab):
    page = press(tab(serve(unlabelled(tmp_path, 1, LIFTED), no_model)), "t")
    Store(tmp_path).set_mark(1, LIFTED, "false", was="true")
    expect(press(page, "t").locator("footer")).to_contain_text("was changed meanwhile")
    page.route("**/mark?*", lambda route: route.abort())
    expect(press(page, "f").locator("footer")).to_contain_text("does not answer")
    assert "Saved" not in page.inner_text("footer")


def test_a_corrected_row_keeps_every_digit(tmp_path, serve, tab):
    row = '{"image": "0.png", "stamp": 1700000000.123456789, "pose": [0.10, NaN], "facts": {"Lifted(red box)": %s}}'
    (photographs(tmp_path, 1) / "labels.jsonl").write_text(row % "true")
    press(tab(serve(tmp_path, no_model)), "f")
    assert (tmp_path / "labels.jsonl").read_text() == row % "false"


def test_odd_files_are_labelled_or_named_and_a_skipped_one_may_be_deleted(tmp_path, toy, serve, tab, caplog):
    folder = photographs(tmp_path / "examples", 3)  # which no node has made
    (folder / "0.png").rename(folder / "caf\udce9.png")
    (folder / "no").mkdir()
    Image.open(folder / "1.png").save(folder / "no" / "1.gif")
    Image.open(folder / "2.png").save(folder / "2.jfif")
    shutil.copy(toys.ROOT / "test" / "fixtures" / "media" / "photo.heic", folder)
    for name, text in {"0.jpg": "no picture", "raw.cr3": "", "dataset.json": '{"source": "my lab"}'}.items():
        (folder / name).write_text(text)
    Store(opened(folder, queries=[str(ZORP)])).add_query(ZORP)
    assert "left out raw.cr3. If" in caplog.text
    page = tab(serve(opened(folder), lambda: toy) + "#1")
    page.select_option("#order", "all")
    for key in "stffttf":
        press(page, key)
    expect(press(page, "l").locator("#launch")).to_contain_text(str(folder / "models" / "0001"))
    assert "running node" not in page.inner_text("#report")
    (folder / "0.jpg").unlink()
    assert {one.image.name: one.facts[ZORP] for one in read_dataset(folder)} == {
        "1.png": True,
        "2.jfif": False,
        "2.png": False,
        "caf\udce9.png": True,
        "1.gif": True,
        "photo.heic": False,
    }
    assert_adapt_agrees(folder, toy)
    assert (json.loads((folder / "dataset.json").read_text())["source"], [*tmp_path.iterdir()]) == ("my lab", [folder])


def test_a_mistyped_query_is_removed_with_its_labels_only_if_the_user_says_so(tmp_path, serve, tab):
    rows = "image,query,label,note\n0.png,Lifted(red box),,\n0.png,%s,mine\n1.png,%s,\n"
    (photographs(tmp_path, 2) / "labels.csv").write_text(rows % ("Zorp(red box),", "Zorp(red box),"))
    page = press(tab(serve(tmp_path, no_model) + "#1"), "t")
    for choice, left in (("keep the labels", "Zorp(red box),true"), ("Delete the labels", ",")):
        page.get_by_role("button", name="Remove Zorp(red box)").click()
        expect(page.locator("#removal")).to_contain_text("is labelled in 1 picture")
        page.get_by_role("button", name=choice).click()
        press(page)
        assert (tmp_path / "labels.csv").read_text() == rows % (left, ",")
    expect(page.locator("#queries b")).to_have_text([str(LIFTED)])
    assert Store(tmp_path).queries() == [LIFTED]


def test_pictures_that_were_passed_come_round_again(tmp_path, serve, tab):
    def walk(count):
        return [shown(press(page, "ArrowRight")) for _ in range(count)]

    page = tab(serve(unlabelled(tmp_path, 3, LIFTED), no_model))
    page.click("#to-facts")
    first = [shown(page), *walk(2)]
    assert (sorted(first), walk(3)) == ([0, 1, 2], first)
    expect(page.locator("#message")).to_contain_text("3 pictures of those still to label")
    for _ in first:
        press(page, "t")
    expect(page.locator("#message")).to_contain_text("No picture is left to label")
    go(page, 2).select_option("#order", "labelled")
    assert walk(3) == [2, 0, 1]


def test_refusals_are_readable_and_in_sight_in_a_small_window(tmp_path, serve, tab):
    page = tab(link := serve(unlabelled(tmp_path, 2, LIFTED, ZORP), no_model))
    for width in (700, 400):
        page.set_viewport_size({"width": width, "height": 600})
        expect(press(page, "c").get_by_text("Saved: ")).to_be_in_viewport(ratio=0.99)
        expect(add_object(page, "cup/mug").get_by_text("is not an object's name")).to_be_in_viewport(ratio=0.99)
        press(page, "Escape")
    assert "cup/mug" not in page.inner_text("#objects")
    page.goto(link.replace("secret", "old"))
    expect(page.locator("p")).to_have_text("The token is missing or old. Open the whole link that phier label printed.")
