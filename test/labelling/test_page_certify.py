"""The page in Chromium: setting pictures aside, and certifying on them."""

import shlex

import toys
from page_rig import labels, press, shown, unlabelled
from playwright.sync_api import expect

import phier
from phier.core.query import Fact
from phier.data.dataset import read_dataset

LEFT = Fact("LeftOf", ("red box", "blue box"))


def test_pictures_are_set_aside_until_the_promise_is_that_of_the_command(tmp_path, toy, serve, tab):
    def label_until(count):
        while min(map(labels(tmp_path, LEFT).count, (True, False))) < count:
            press(page, "s" if abs(gap := gaps[shown(page)]) < 10 else "t" if gap > 0 else "f")

    drawn = read_dataset(toys.write_boxes(tmp_path, 60, seed=1))
    gaps = [one.boxes["blue box"][0] - one.boxes["red box"][0] for one in drawn]
    page = tab(serve(unlabelled(tmp_path, 60, LEFT, seed=1), lambda: toy))
    need = page.locator("#certify-need")
    expect(need).to_have_text("Teach first. Then press R.")
    expect(press(page, "v").locator("#promised")).to_contain_text("No picture has a label")
    press(press(page, "Escape", "r"), "a")
    expect(page.locator("#trouble")).to_contain_text("cannot vouch for itself")
    expect(page.locator(".guess")).to_have_count(0)
    expect(need).to_have_text("LeftOf needs at least 45 more true and 45 more false.")

    label_until(2)
    expect(press(page, "v").locator("#promised")).to_contain_text("none: stays UNKNOWN")
    expect(need).to_contain_text("LeftOf needs about 8")
    page.select_option("#share", label="At most 20% wrong")
    expect(need).to_contain_text("LeftOf needs about 1")
    assert not (tmp_path / "models").exists()

    press(page, "Escape")
    label_until(11)
    expect(need).to_have_text("Press V.")
    assert {(bool(one.facts), one.split) for one in read_dataset(tmp_path)} == {(True, "test"), (False, None)}
    page.click("#certify")
    expect(need).to_have_text("Made models/0001.")
    page.reload()
    press(page).get_by_role("button", name="Show promise").click()
    assert shlex.split(page.inner_text("#certified-launch"))[-1] == f"model:={tmp_path / 'models' / '0001'}"
    assert page.locator("#promised td", has_text="at most 20% wrong").count() == 2
    report = phier.certify(tmp_path, toy, out=tmp_path / "commands", wrong_true=0.2)
    ours, commands = ((tmp_path / name / "model.json").read_text() for name in ("models/0001", "commands"))
    assert (ours, report.certificate.of("LeftOf", 2).answers) == (commands, ("TRUE", "FALSE"))
