"""What counts as a cover, without depth."""

import cv2
import numpy as np
import pytest
from drawn_scenes import COLOURS, drawn
from films import ARM, BOX, CUP, LEFT, PLATE, at, truth

from phier import Truth


def smooth_table(level=(150, 115, 75)):
    """With no edge on it but a faint grain."""
    grain = cv2.blur(np.random.default_rng(0).normal(0, 12, (240, 320)), (15, 3))
    return grain[..., None] + level


def on(table, *things, gain=1.0, part=np.s_[:]):
    """A thing's name may be a colour. `gain` lights that `part` of the picture."""
    picture = np.array(table, float)
    for name, x, y, width, height in things:
        picture[max(y, 0) : y + height, max(x, 0) : x + width] = COLOURS.get(name, name)
    picture[part] *= gain
    return picture.clip(0, 255).astype(np.uint8)


def recalled(film, *pictures):
    """The last picture is shown once more, and is then searched."""
    for picture, after in (*((one, 1 / 15) for one in pictures), (pictures[-1], 2)):
        film.time += after
        view = film.stream.look(picture, time=film.time)
    return truth(view.recall(LEFT))


TABLES = pytest.mark.parametrize("table", [drawn([])[0], smooth_table()], ids=["tiled", "smooth"])
AROUND_CUP = np.s_[80:200, :110]


@TABLES
@pytest.mark.parametrize(
    "light",
    [{"gain": (1.18, 1, 0.8)}, {"gain": 1.3, "part": AROUND_CUP}, {"gain": 0.55, "part": AROUND_CUP}],
    ids=["white balance", "brighter", "shadow"],
)
def test_a_change_of_light_is_no_cover(film, table, light):
    assert recalled(film, on(table, CUP, PLATE), on(table, PLATE, **light)) is Truth.UNKNOWN


@TABLES
@pytest.mark.parametrize("beneath", [("box", 25, 105, 60, 66), ("arm", 30, 0, 50, 150)], ids=["tray", "gripper"])
def test_what_leaves_with_an_object_is_no_cover(film, table, beneath):
    assert recalled(film, on(table, beneath, CUP, PLATE), on(table, PLATE)) is Truth.UNKNOWN


@TABLES
@pytest.mark.parametrize(("then", "known"), [([CUP, ARM], Truth.TRUE), ([], Truth.UNKNOWN)], ids=["covered", "removed"])
def test_an_arm_s_shadow_comes_before_it(film, table, then, known):
    shadow = {"gain": 0.55, "part": AROUND_CUP}
    pictures = on(table, CUP, PLATE), on(table, CUP, PLATE, **shadow), on(table, *then, PLATE, **shadow)
    assert recalled(film, *pictures) is known


def test_what_is_put_behind_an_object_is_no_cover(film):
    assert recalled(film, *(drawn([*some, PLATE])[0] for some in ([CUP], [BOX, CUP], [BOX]))) is Truth.UNKNOWN


def test_what_is_carried_out_of_the_picture_is_not_recalled(film):
    assert recalled(film, *(drawn([at(CUP, -x), PLATE])[0] for x in range(0, 90, 10))) is Truth.UNKNOWN


@pytest.mark.parametrize("step", [4, 14])
def test_a_board_of_the_table_s_colour_covers_by_moving_in_and_uncovers_by_leaving(film, step):
    table, board = smooth_table(), ((156, 112, 70), 10, 40, 90, 70)
    assert recalled(film, *(on(table, CUP, PLATE, at(board, 0, y)) for y in range(0, 64, step))) is Truth.TRUE
    assert recalled(film, on(table, PLATE, at(board, 0, 25)), on(table, PLATE, board)) is Truth.UNKNOWN


def test_a_slow_cover_is_seen_though_the_caller_gives_the_boxes(new_model):
    stream = new_model().stream()
    for y in range(110, 175, 3):
        given = {"cup": [[40, max(y, 120), 70, 156]] if y < 146 else [], "plate": [150, 130, 200, 160]}
        view = stream.look(drawn([CUP, PLATE, ("arm", 20, 0, 70, y)])[0], given, time=y / 45)
    assert truth(view.recall(LEFT)) is Truth.TRUE
