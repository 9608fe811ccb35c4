"""The few-shot experiments get the labels that the paper's protocol allows, and no others."""

import json
from collections import Counter

import pytest
import toys

from benchmarks.protocol import Examples, Protocol
from phier.core.errors import DatasetError

PROTOCOL = Protocol(
    name="toy",
    seen=("Lifted(red box)", "LeftOf(red box, blue box)"),
    unseen_combinations=("Lifted(blue box)",),
    novel_predicates=("OnTop(red box, blue box)",),
    novel_objects=(),
    withheld_objects=("green box",),
    questions={},
)


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    folder = toys.write_boxes(tmp_path_factory.mktemp("protocol"), 800, 0)
    rows = map(json.loads, (folder / "labels.jsonl").read_text().splitlines())
    masks = {"image": "0.png", "values": {"red box": 1, "green box": 2}}
    toys.write_rows(
        folder, [row | {"split": "train" if index % 5 else "test", "masks": masks} for index, row in enumerate(rows)]
    )
    return Examples(PROTOCOL, folder, "test", 50)


def test_training_gets_200_labels_of_each_seen_state_and_nothing_else(examples):
    rows = list(map(json.loads, examples.training_labels(masks=True).splitlines()))
    labels = Counter(label for row in rows for label in row["facts"].items())
    assert labels == {(state, label): 100 for state in PROTOCOL.seen for label in (True, False)}
    assert all(
        row.keys() == {"image", "facts", "split", "masks"} and [*row["masks"]["values"]] == ["red box"] for row in rows
    )
    assert "masks" not in examples.training_labels(masks=False)


def test_the_other_training_frames_give_their_masks_and_no_label(examples):
    few, rows = (examples.training_labels(True, unlabelled).splitlines() for unlabelled in (False, True))
    added = [json.loads(row) for row in set(rows) - set(few)]
    assert len(rows) == len(few) + len(added) == 640
    assert all(row["masks"] and not row["facts"] and row["split"] == "train" for row in added)


def test_training_shots_and_tests_share_no_frame(examples):
    def frames(items):
        return {item.sample.image for item in items}

    train, val = map(frames, examples.training.values())
    shots = [frames(examples.shots(PROTOCOL.unseen, 5, 5, draw)) for draw in range(2)]
    test = frames(item for state in PROTOCOL.seen + PROTOCOL.unseen for item in examples.test(state))
    assert shots[0] != shots[1]
    assert len(train | val | shots[0] | test) == sum(map(len, (train, val, shots[0], test)))
    assert Counter(item.label for item in examples.test(PROTOCOL.unseen[0])) == {True: 25, False: 25}
    with pytest.raises(DatasetError, match="Render more"):
        examples.shots(PROTOCOL.unseen, 500, 500, 0)


def test_shared_frames_need_fewer_frames_and_stay_apart(examples):
    shared = Examples(PROTOCOL.model_copy(update={"shared_frames": True}), examples.dataset, "test", 1000)
    train, spread = ({item.sample.image for item in one.training["train"]} for one in (shared, examples))
    shots = [{item.sample.image for item in shared.shots(PROTOCOL.unseen, 5, 5, draw)} for draw in range(2)]
    assert len(train) < len(spread)
    assert len(train | shots[0] | shots[1]) == len(train) + len(shots[0]) + len(shots[1])
    labels = Counter(item.label for item in shared.test(PROTOCOL.seen[0]))
    assert 25 < labels[True] == labels[False] < 80
