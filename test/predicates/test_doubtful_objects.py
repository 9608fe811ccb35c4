"""What is said of objects that may or may not be there. The detector's findings are scripted."""

import numpy as np
import pytest
from scipy.special import logit

from phier import Truth
from phier.core.cause import Cause
from phier.core.names import ANYTHING
from phier.perception.detect import Detection, Place, Recorded
from phier.predicates.decide.fuse import fuse
from phier.runtime.view import View

TABLE, ON, BESIDE = (0.1, 0.4, 0.7, 0.9), (0.35, 0.38, 0.43, 0.5), (0.85, 0.1, 0.95, 0.2)


def found(box, presence, score=None, faint=()):
    listed = float(logit(score or presence)) if presence > 0.15 else None
    others = [Place(np.array(one, np.float32), 0.0, None, faint=0.3) for one in faint]
    return Detection(float(logit(presence)), [Place(np.array(box, np.float32), 1.0, listed), *others])


@pytest.fixture(scope="module")
def look(household):
    picture = np.random.default_rng(0).integers(256, size=(12, 16, 3), dtype=np.uint8).repeat(40, 0).repeat(40, 1)
    frame = household.frame(picture)

    def look(cup):
        things = Detection(5.0, [Place(cup.places[0].box, 0.95, None, noun="cup")])
        known = Recorded({"cup": cup, "table": found(TABLE, 0.99), ANYTHING: things})
        return View(household.perceiver.scene(frame, [known]), household.binder, None)

    return look


@pytest.mark.parametrize(("presence", "truth"), [(0.005, "FALSE"), (0.05, "UNKNOWN"), (0.5, "UNKNOWN"), (0.8, "TRUE")])
def test_not_seeing_is_not_seeing_that_it_is_absent(look, presence, truth):
    view = look(found(ON, presence))
    (answer,) = view.ask("Visible(cup)")
    assert (answer.truth.name, answer.probability) == (truth, pytest.approx(presence))
    assert bool(view.objects("cup")) == (truth == "TRUE")
    assert ("cup is doubtful" in answer.reason) == (truth == "UNKNOWN")


def test_only_contact_speaks_for_a_doubtful_object(look):
    queries = ["OnTop(cup, table)", "LeftOf(table, cup)"]
    sure, doubtful, faint = (
        [look(found(box, presence)).ask(query)[0] for box, query in [(ON, queries[0]), *((BESIDE, q) for q in queries)]]
        for presence in (0.95, 0.3, 0.05)
    )
    assert [one.truth.name for one in sure] == ["TRUE", "FALSE", "TRUE"]
    assert [one.truth.name for one in doubtful] == ["TRUE", "UNKNOWN", "UNKNOWN"]
    assert {one.cause for one in faint} == {Cause.NOT_SEEN}


@pytest.mark.parametrize("score", [0.6, 0.75, 0.9])
def test_a_fact_is_no_surer_than_its_boxes(look, score):
    true, false = look(found(BESIDE, 0.95, score)).ask(["LeftOf(table, cup)", "RightOf(table, cup)"])
    assert (true.truth, false.truth) == (Truth.TRUE, Truth.FALSE)
    assert score - 0.1 < true.probability <= score
    assert false.probability >= 1 - score - 1e-9


def test_a_doubtful_instance_keeps_unknown_only_what_it_could_change(look):
    queries = ["OnTop(every cup, table)", "OnTop(any cup, table)", "not OnTop(table, any cup)", "Visible(cup#2)"]
    alone, beside = (look(found(ON, 0.95, faint=faint)).ask(queries) for faint in ((), [BESIDE]))
    assert [one.truth.name for one in alone] == ["TRUE", "TRUE", "TRUE", "FALSE"]
    assert [one.truth.name for one in beside] == ["UNKNOWN", "TRUE", "TRUE", "UNKNOWN"]
    assert "there may be another cup" in beside[0].reason


def test_a_view_that_may_show_it_outweighs_those_that_miss_it(look):
    queries = ["Visible(cup)", "not Visible(cup)"]
    missed, doubtful = (look(found(ON, presence)).ask(queries) for presence in (0.0001, 0.1))
    assert [one.truth for one in fuse([missed, doubtful, missed])] == [Truth.UNKNOWN] * 2
