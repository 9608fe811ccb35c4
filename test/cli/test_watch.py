import json

import pytest
from depth_bags import SHOT, Recorder
from drawn_scenes import by_colour, drawn
from PIL import Image
from toys import ROOT

import phier
from phier.cli import main
from phier.data.recordings.video import read_video
from phier.data.recordings.video_writer import writing_video

CUP, PLATE, ARM = ("cup", 40, 120, 30, 36), ("plate", 150, 130, 50, 30), ("arm", 20, 0, 70, 190)
STORY = [[CUP, PLATE]] * 4 + [[CUP, PLATE, ARM]] * 4 + [[("cup", 260, 120, 30, 36), PLATE]] * 4
LEFT, BAGS = "LeftOf(cup, plate)", ROOT / "test" / "fixtures" / "bags"


@pytest.fixture(scope="module")
def model(household):
    return by_colour(household)()


@pytest.fixture
def watch(model, monkeypatch, capsys):
    monkeypatch.setattr(phier, "load", lambda *_, **__: model)

    def run(*arguments):
        return main(["watch", *map(str, arguments)]), *capsys.readouterr()

    return run


@pytest.fixture
def folder(tmp_path):
    for index, things in enumerate(STORY):
        Image.fromarray(drawn(things)[0]).save(tmp_path / f"frame{index}.png")
    return tmp_path


def test_a_folder_gives_a_timeline_in_the_order_of_its_numbers(watch, folder):
    assert watch(folder, LEFT, "--rate", 2)[1].splitlines() == [
        f"    0.00 s  TRUE     {LEFT}",
        f"    2.00 s  UNKNOWN  {LEFT}  object not seen: cup",
        f"    4.00 s  FALSE    {LEFT}",
    ]


def test_a_video_is_recalled_and_drawn(watch, tmp_path):
    with writing_video(tmp_path / "in.mkv", 2) as add:
        for things in STORY:
            add(drawn(things)[0])
    _, out, _ = watch(tmp_path / "in.mkv", LEFT, "--recall", "--json", "--draw", tmp_path / "out.mp4")
    changes = [(one["frame"], one["truth"], one["age"], one["objects"][0]["id"]) for one in json.loads(out)]
    assert changes == [(0, "TRUE", 0, 1), (4, "TRUE", 0.5, 1), (8, "FALSE", 0, 1)]
    assert [frame.time / 1e9 for frame in read_video(tmp_path / "out.mp4")] == [step / 2 for step in range(len(STORY))]


def test_what_is_readable_of_broken_input_is_watched(watch, folder, caplog):
    (folder / "frame0.png").write_bytes(b"broken")
    code, out, _ = watch(folder, LEFT, "--json")
    assert (code, json.loads(out)[0]["frame"]) == (0, 1)
    assert "left out 1 frames" in caplog.text
    code, out, _ = watch(BAGS / "cut_no_metadata", "Visible(cup)")
    assert (code, "Visible(cup)" in out) == (0, True)
    assert caplog.text.count("warning:") == 2


def test_a_bags_depth_gives_places(toy_folder, tmp_path, capsys):
    command = ["watch", str(Recorder().write(tmp_path)), "Lifted(red box)", "--model", str(toy_folder), "--json"]
    for flags, share in (([], 1), (["--depth-scale", "0.0005"], 0.5)):
        main([*command, *flags])
        position = json.loads(capsys.readouterr().out)[0]["objects"][0]["position"]
        assert position == pytest.approx([share * one for one in SHOT.middle("red box")], abs=0.02)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["nothing", LEFT], "there is nothing at"),
        ([ROOT / "config", LEFT], "holds no picture"),
        ([ROOT / "LICENSE", LEFT], "is no video"),
        ([BAGS / "zstd_file", LEFT, "--topic", "/other"], "Its image topics are"),
        ([ROOT / "config", LEFT, "--depth-topic", "/depth"], "is no bag"),
        ([BAGS / "zstd_file", "LeftOf(cup"], "parentheses"),
        ([BAGS / "zstd_file", LEFT, "--draw", "out.png"], "ends with one of .mp4"),
    ],
)
def test_bad_input_is_named(watch, arguments, words):
    code, _, error = watch(*arguments)
    assert (code, words in error) == (1, True)
