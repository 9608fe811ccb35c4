"""`phier render rooms`, and the parts of a model that `phier fit` makes."""

from dataclasses import replace

import numpy as np
import pytest
from toys import CALVIN_FRAMES

import phier
from phier.cli import main
from phier.core.errors import DatasetError
from phier.data.dataset import read_dataset
from phier.data.outlines import PREDICATES, Outlines, shard_file
from phier.learning.relations.batches import Senses
from phier.learning.relations.fit import read_pairs
from phier.learning.relations.train import RelationRecipe, score_relations, train_relations
from phier.learning.seeing import fit_seeing
from phier.sim.rooms.views import look_around


@pytest.fixture(scope="module")
def rooms(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rooms")
    for shard, count in enumerate((8, 16)):
        views = [
            view for room in range(count) for view in look_around(np.random.default_rng([7, shard, room]), room == 0)
        ]
        Outlines.join(views).write(shard_file(folder, shard))
    return folder


def test_the_labels_of_rooms_agree_with_each_other_and_with_the_boxes(rooms):
    outlines = Outlines.read(shard_file(rooms, 1))
    true = {
        name: {*map(tuple, outlines.pairs[outlines.labels[:, at] == 1].tolist())} for at, name in enumerate(PREDICATES)
    }
    assert all(true.values())
    for name in set(PREDICATES) - {"NextTo", "Touching"}:
        assert not true[name] & {pair[::-1] for pair in true[name]}
    assert true["Stacked"] <= true["OnTop"]
    assert not true["OnTop"] & (true["Beneath"] | true["Inside"] | true["NextTo"])
    middles = outlines.detected[:, ::2].mean(1)
    assert np.mean([middles[a] < middles[b] for a, b in true["LeftOf"]]) > 0.97


def test_a_new_head_learns(rooms, household):
    info, texts = household.info, household.network.predicate_texts
    training, validation = read_pairs([rooms], info.relations.forms, info.hierarchy)
    recipe, names = RelationRecipe(steps=80, batch_size=96), info.vocabulary.predicates
    head = train_relations(training, info.architecture.forms, names, texts, info.hierarchy, recipe)
    logits, labels = score_relations(head, validation, names, texts, Senses.BOXES)["LeftOf"]
    assert ((logits >= 0) == labels).float().mean() > 0.8


def test_the_command_trains_a_head_further_and_keeps_the_rest(rooms, household, tmp_path, capsys):
    assert main(["fit", "relations", str(rooms), "--steps", "20", "--out", str(tmp_path / "model")]) == 0
    model = phier.load(tmp_path / "model", "cpu")
    old, new = household.network.state_dict(), model.network.state_dict()
    assert {key.split(".")[0] for key in old if not old[key].allclose(new[key], atol=1e-4)} == {"relations"}
    assert model.info.finding == household.info.finding
    assert main(["fit", "relations", str(tmp_path), "--out", str(tmp_path / "other")]) == 1
    assert "phier render rooms" in capsys.readouterr().err


def test_the_chances_are_fitted_to_the_labels_whatever_they_were(household):
    def fitted(bias):
        chances = household.info.finding.chances
        chances = chances.model_copy(update={"odds": chances.odds.model_copy(update={"present_bias": bias})})
        model = household.changed(finding=household.info.finding.model_copy(update={"chances": chances}))
        return fit_seeing(model, [samples], chances.nouns).info

    absent = {"cat", "bed", "sofa", "person", "banana", "bottle", "chair", "sink"}
    samples = [replace(one, absent=absent) for one in read_dataset(CALVIN_FRAMES)[:5]]
    strict, lax = fitted(-5.0), fitted(5.0)
    assert strict.finding == lax.finding != household.info.finding
    assert strict.training["seeing"]["absent_seen"] < strict.training["seeing"]["present_seen"]
    with pytest.raises(DatasetError, match="Write an absent one as"):
        fit_seeing(household, [[]], lax.finding.chances.nouns)
