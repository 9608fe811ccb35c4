"""The default model says the same through the node as in the library, however a call is put together."""

from itertools import permutations

import numpy as np
import pytest
import toys
from ros_rig import Rig, raw

from phier.core.images import read_image

PREDICATES = ("OnTop", "Under", "Inside", "Touching", "NextTo", "LeftOf", "RightOf", "Stacked")
SCENES = [
    (toys.ROOT / "examples" / "kitchen" / "kitchen.png", ("mug", "drawer", "any microwave", "countertop")),
    (toys.PHOTOGRAPH, ("hat", "woman", "every flag", "giraffe")),
]


def test_seeded_calls_get_the_librarys_answers(ros, household):
    rng = np.random.default_rng(0)
    with Rig(attribute_model="''", device="cpu", max_frame_age=60) as rig:
        rig.ready()
        for image, names in SCENES:
            queries = [f"{one}({a}, {b})" for one in PREDICATES for a, b in permutations(names, 2)]
            queries += [f"{one}({name})" for one in ("Clear", "not Lifted", "Visible", "Closed") for name in names]
            expected = dict(zip(queries, household.ask(image, queries), strict=True))
            assert len({one.truth for one in expected.values()}) == 3
            rig.play(raw(read_image(image)))
            for call in np.split(rng.permutation(queries), [1, 3, 30]):
                for state in rig.ask_now(call.tolist()).states:
                    answer = expected.pop(state.query)
                    assert (state.truth, state.reason) == (answer.truth.value, answer.reason), state.query
                    assert state.probability == pytest.approx(answer.probability, abs=1e-3)
            assert not expected
