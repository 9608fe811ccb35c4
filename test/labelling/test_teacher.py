"""A vision-language model as the labeller."""

import json

import numpy as np
import toys
from page_rig import ZORP, go, press, unlabelled
from playwright.sync_api import expect
from stand_in_server import StandIn, believing

import phier
from phier.cli import main
from phier.data.dataset import read_dataset
from phier.labelling.store import Store
from phier.predicates.vlm.scorer import VlmScorer


def is_right(picture):
    """Zorp is true of a red box in the right half."""
    frame = picture[:, : toys.SIZE].astype(int)
    return bool(np.nonzero((frame[..., 0] > 190) & (frame[..., 2] < 80))[1].mean() > toys.SIZE / 2)


def test_its_labels_survive_a_dying_server_and_teach_a_model_that_needs_none(tmp_path, toy, toy_folder, capsys):
    dataset, teacher = unlabelled(tmp_path / "data", 25), believing(lambda one: is_right(one.picture))
    rows = [json.loads(line) for line in (dataset / "labels.jsonl").read_text().splitlines()]
    toys.write_rows(dataset, [*rows[:-1], rows[-1] | {"split": "test"}])
    Store(dataset).set_mark(1, ZORP, "skip", None)
    with StandIn(lambda one: teacher(one) if len(server.requests) <= 10 else (500, {}, b"out of memory")) as server:
        command = ["label", str(dataset), "--query", str(ZORP), "--auto", "--model", str(toy_folder), "--json"]
        command += ["--vlm", "m", "--vlm-url", server.url]
        assert (main(command), "out of memory" in capsys.readouterr().err) == (1, True)
        assert sum(bool(one.facts) for one in read_dataset(dataset)) == 5
        server.answer = teacher
        assert main(command) == 0
    assert sum(json.loads(capsys.readouterr().out)["labels"][str(ZORP)].values()) == 18
    skipped, *samples, test = read_dataset(dataset)
    assert (skipped.facts, test.facts, [one.model_labelled for one in samples]) == ({}, {}, [{ZORP}] * 23)
    assert (dataset / "labels.jsonl").read_text().count('"model_labelled": "m"') == 23

    phier.adapt(dataset, toy, out=tmp_path / "taught")
    taught, drawings = (
        phier.load(tmp_path / "taught", "cpu"),
        (toys.draw_boxes(np.random.default_rng(seed)) for seed in range(100, 120)),
    )
    plain = [picture for picture, boxes in drawings if abs(boxes["red box"][0] - 26) > 10]
    assert [bool(taught.ask(one, str(ZORP))[0]) for one in plain] == list(map(is_right, plain))


def test_the_page_offers_its_answer_and_saves_it_only_as_the_persons(tmp_path, toy, serve, tab):
    Store(unlabelled(tmp_path, 2, ZORP)).add_model_labels(2, {ZORP: False}, "m")
    with StandIn(believing(True)) as server:
        page = tab(serve(tmp_path, lambda: toy, VlmScorer("m", server.url)) + "#1")
        expect(page.locator(".guess")).to_have_text("m: TRUE")
    assert read_dataset(tmp_path)[0].facts == {}
    page.get_by_role("button", name="Accept").click()
    expect(go(press(page), 2).get_by_text("A model gave this label")).to_be_visible()
    page.click("button.false")
    expect(press(page).get_by_text("A model gave this label")).to_have_count(0)
    labels = [(one.facts[ZORP], one.model_labelled) for one in read_dataset(tmp_path)]
    assert labels == [(True, set()), (False, set())]
