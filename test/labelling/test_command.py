"""`phier label` itself: what it opens, whom it answers, and what a kill leaves."""

import json
import os
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest
import requests
import toys
from page_rig import VIDEO, no_model, opened, photographs

from phier.cli import main
from phier.core.errors import OutputExistsError
from phier.core.query import Fact
from phier.data.dataset import read_dataset
from phier.data.importers.recording import import_video
from phier.labelling.sources import dataset_of

BAG = toys.ROOT / "test" / "fixtures" / "bags" / "qos_differs"
OPEN = Fact("Open", ("drawer",))


@contextmanager
def command(*arguments):
    with subprocess.Popen([sys.executable, "-m", "phier", "label", *arguments], stdout=subprocess.PIPE) as process:
        try:
            yield process, process.stdout.readline().decode().strip()
        finally:
            process.kill()


def test_a_label_outlasts_a_kill_and_only_loopback_is_listened_on(tmp_path):
    with command(photographs(tmp_path), "--query", "(open drawer)", "--model", "calvin") as (process, link):
        port = int(link.split(":")[2].split("/")[0])
        with open(f"/proc/{process.pid}/net/tcp") as table:  # noqa: PTH123
            listening = [row[1] for row in map(str.split, table) if row[3] == "0A" and row[1].endswith(f":{port:04X}")]
        assert listening == [f"0100007F:{port:04X}"]
        change = {"query": "Open(drawer)", "mark": "true", "was": None}
        requests.post(link.replace("?", "pictures/2/mark?"), json=change).raise_for_status()
    assert [sample.facts for sample in read_dataset(tmp_path)] == [{}, {OPEN: True}, {}]


def test_a_folder_of_pictures_is_labelled_in_place_and_takes_in_new_ones(tmp_path):
    assert opened(photographs(tmp_path)) == tmp_path
    (tmp_path / "labels.jsonl").write_text(json.dumps({"image": "1.png", "facts": {"Open(drawer)": True}}))
    assert opened(tmp_path / "labels.jsonl") == tmp_path
    assert [(one.image.name, len(one.facts)) for one in read_dataset(tmp_path)] == [
        ("1.png", 1),
        ("0.png", 0),
        ("2.png", 0),
    ]


def test_with_out_the_folder_of_pictures_is_not_written_to(tmp_path):
    source = photographs(tmp_path / "photos")
    assert len(read_dataset(opened(source, tmp_path / "labels"))) == len([*source.iterdir()]) == 3
    with pytest.raises(OutputExistsError, match="not made from"):
        opened(photographs(tmp_path / "other" / "photos"), tmp_path / "labels")


def test_sorted_folders_bring_their_labels_and_no_picture_beside_them_is_lost(tmp_path):
    photographs(tmp_path / "photos" / "Open(drawer)" / "true", 1)
    assert [one.facts for one in read_dataset(opened(tmp_path / "photos"))] == [{OPEN: True}]
    shutil.copy(toys.PHOTOGRAPH, tmp_path / "photos")
    assert [one.facts for one in read_dataset(opened(tmp_path / "photos"))] == [{OPEN: True}, {}]


def test_a_bag_is_imported_once_and_another_source_is_not_mistaken_for_it(tmp_path):
    out = opened(BAG, tmp_path / "out", count=4)
    written = (out / "labels.csv").stat().st_mtime_ns
    assert (len(read_dataset(opened(BAG, out))), (out / "labels.csv").stat().st_mtime_ns) == (4, written)
    with pytest.raises(OutputExistsError, match=r"not made from .*photos"):
        opened(photographs(tmp_path / "photos"), out)
    with pytest.raises(OutputExistsError, match="other topics"):
        dataset_of(BAG, out, None, ["/other"], ())


def test_a_video_is_imported_beside_itself_and_anew_if_it_or_the_count_is_another(tmp_path, caplog):
    def frames(count):
        return (folder := opened(video, count=count)).name, len(read_dataset(folder))

    video = shutil.copy(toys.ROOT / "docs" / "images" / "demo.gif", tmp_path / "demo.gif")  # FFmpeg reads any kind
    assert [*map(frames, (2, None, 1, 2))] == [("demo-labels", 2)] * 2 + [("demo-labels-2", 1), ("demo-labels", 2)]
    assert "demo-labels holds frames that were imported with --count 2" in caplog.text
    shutil.rmtree(tmp_path / "demo-labels")
    video.touch()
    assert frames(1) == ("demo-labels-2", 1)
    os.utime(shutil.copy(VIDEO, video), (0, 0))
    with pytest.raises(OutputExistsError, match=r"another demo\.gif"):
        opened(video, tmp_path / "demo-labels-2")
    assert frames(1) == ("demo-labels-3", 1)


def test_an_import_without_a_fingerprint_opens_unless_the_video_is_newer(tmp_path):
    import_video(video := shutil.copy2(VIDEO, tmp_path / "a.mp4"), out := tmp_path / "out", 1, None, ())
    older = shutil.copytree(out, tmp_path / "older")
    assert opened(video, out) == out
    video.touch()
    with pytest.raises(OutputExistsError, match="before it was changed"):
        opened(video, older)


def test_a_teaching_folder_leads_to_its_examples():
    folder = toys.ROOT / "test" / "released" / "0.1.0" / "teaching"
    assert opened(folder) == folder.resolve() / "examples"


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["nowhere"], "there is no nowhere"),
        (["empty"], "holds no picture"),
        (["photos/0.png"], "is one picture"),
        (["photos", "--query", "Open(any drawer)"], "Name each object plainly"),
        (["photos", "--query", "not Open(drawer)"], "without `not`"),
        (["photos", "--model", "nothing"], "there is no model"),
        (["photos", "--port", "PORT"], "Give another --port"),
    ],
)
def test_a_wrong_start_names_its_remedy(tmp_path, monkeypatch, capsys, arguments, said):
    monkeypatch.chdir(photographs(tmp_path / "photos").parent)
    monkeypatch.setattr("phier.load", lambda *_, **__: no_model())
    (tmp_path / "empty").mkdir()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert main(["label", *(one.replace("PORT", str(taken.getsockname()[1])) for one in arguments)]) == 1
    assert said in capsys.readouterr().err


def test_only_the_link_opens_the_page_and_only_pictures_are_served(tmp_path, serve):
    (photographs(tmp_path) / "notes.txt").write_text("private")
    link = serve(toys.write_rows(tmp_path, [{"image": name, "facts": {}} for name in ("0.png", "notes.txt")]), no_model)
    base, before = link.partition("?")[0], (tmp_path / "labels.jsonl").read_text()

    def get(path="", token="secret", **headers):
        return requests.get(base + path, {"token": token}, headers=headers)

    def mark(token="secret", body=None, **headers):
        body = body or {"query": "Open(drawer)", "mark": "true", "was": None}
        return requests.post(f"{base}pictures/1/mark", params={"token": token}, json=body, headers=headers).status_code

    for path in ("", "pictures/1", "pictures/1.jpg", "page/keys.js", "teach"):
        assert [get(path, token).status_code for token in ("secret", None, "wrong", "é")] == [200, 403, 403, 403]
    hosts = ("localhost:9000", "[::1]:9000", "site.invalid", "localhost.site.invalid")
    assert [get(Host=host).status_code for host in hosts] == [200, 200, 403, 403]
    assert [mark(None), mark(Origin="http://site.invalid"), mark(Origin="null")] == [403] * 3
    assert mark(body={"query": "<b>(x)", "mark": "true", "was": None}) == mark(body={"mark": 3}) == 400
    for path in ("pictures/2.jpg", "pictures/3.jpg", "notes.txt", "page/..%2Fserver.py"):
        assert (reply := get(path)).status_code in (400, 404)
        assert "private" not in reply.text
    assert (tmp_path / "labels.jsonl").read_text() == before
    assert mark(Origin=base.rstrip("/")) == 200  # and it is labelled with no model
    assert get("pictures/1").json()["model"]["fault"] == "there is no model here"
