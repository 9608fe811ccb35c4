"""From scored boxes to places and instances, and from boxes to masks."""

import numpy as np
import pytest
import torch

from phier.core.instance import MAX_INSTANCES
from phier.perception.places import Gathered
from phier.perception.segment import box_shares, coarse_mask, fine_mask
from phier.perception.settings import Odds, Placing


def row_of(count):
    return torch.tensor([[at / count, 0.4, (at + 0.8) / count, 0.6] for at in range(count)])


def detected(boxes, scores):
    return Gathered.of(boxes, torch.as_tensor(scores), Placing()).detection(Odds(), Placing())


def instances(detection):
    return [place.box.tolist() for place in detection.places if place.evidence is not None]


def test_overlapping_boxes_vote_for_one_place_and_weak_ones_leave_room_for_none():
    boxes = torch.tensor([[0, 0, 0.2, 0.2], [0.6, 0.6, 0.9, 0.9], [0.01, 0, 0.21, 0.2]])
    both, single = detected(boxes, [3.0, 3.1, 3.0]).places
    assert [both.box[0], single.box[0]] == pytest.approx([0.005, 0.6], abs=1e-4)
    assert both.chance > 2 * single.chance > 0
    assert sum(place.chance for place in detected(boxes, [-9.0] * 3).places) < 0.05


@pytest.mark.parametrize("count", [1, 4, 9, 30, 100])
def test_every_likely_box_is_an_instance_though_a_plain_name_keeps_four(count):
    found = detected(row_of(count), torch.linspace(4, 3, count))
    np.testing.assert_allclose(instances(found), row_of(count)[:MAX_INSTANCES], atol=1e-5)
    assert sum(place.chance > 0 for place in found.places) == min(count, 4)


def test_a_part_and_a_group_are_no_instances_and_a_faint_box_is_a_doubtful_one():
    cup, other, _, _, faint, _ = boxes = torch.tensor(
        [[0.1, 0.1, 0.3, 0.3], [0.4, 0.1, 0.6, 0.3], [0.25, 0.15, 0.3, 0.25], [0, 0, 0.7, 0.4], *row_of(2).tolist()]
    )
    found = detected(boxes, [4.0, 3.9, 3.8, 3.7, 1.0, -2.0])
    np.testing.assert_allclose(instances(found), [cup.tolist(), other.tolist()], atol=1e-5)
    np.testing.assert_allclose([place.box for place in found.places if place.faint], [faint], atol=1e-5)


@pytest.mark.parametrize("seed", range(20))
def test_no_box_is_likelier_than_its_name_and_a_name_that_may_be_there_has_an_instance(seed):
    generator = torch.Generator().manual_seed(seed)
    corners = torch.rand(200, 2, generator=generator) * 0.8
    boxes = torch.cat([corners, corners + 0.02 + 0.18 * torch.rand(200, 2, generator=generator)], 1)
    found = detected(boxes, torch.randn(200, generator=generator) - seed / 2)
    assert all(place.evidence <= found.evidence for place in found.places if place.evidence is not None)
    assert bool(instances(found)) == (torch.tensor(found.evidence).sigmoid() > Odds().doubtful)


def test_a_mask_survives_the_models_grid():
    y, x = np.mgrid[:240, :320]
    disc = np.hypot(x - 200, y - 80) < 50
    again = fine_mask(coarse_mask(disc).sigmoid().numpy(), (150, 30, 250, 130), 320, 240)
    assert (again & disc).sum() / (again | disc).sum() > 0.95


def test_an_object_smaller_than_a_cell_gets_its_box():
    shares = box_shares(torch.tensor([0.5, 0.5, 0.503, 0.504]), 56)
    assert shares.sum() == pytest.approx(0.003 * 0.004 * 56**2, rel=1e-3)
    assert np.argwhere(fine_mask(shares.numpy(), (500, 500, 503, 504), 1000, 1000))[[0, -1]].tolist() == [
        [500, 500],
        [503, 502],
    ]
