"""Lessons on made-up numbers."""

from dataclasses import replace

import numpy as np

from phier.learning.adaptation.candidates import Candidates
from phier.learning.adaptation.check import try_lesson
from phier.predicates.evidence import CROP, LOOKS, Evidence, Examples
from phier.predicates.states import Wording

NEW = Candidates(tuple(f"Cue{index}(?a)" for index in range(12)), np.full(12, 0.075))
STATE = Candidates((), np.zeros(0), crop=True, wording=Wording(predicate="Wet", words="wet", opposite_words="dry"))


def spaces(space, evidence):
    if space == "#trained states":
        return evidence.cues
    return evidence.looks[-1][:, :-1] if space == CROP else evidence.looks[0][:, : 8 * (space != "#geometry")]


def examples(seed, true=5, telling=False, lead=0.0, looks=0.0):
    """One cue may be `telling`. `lead` is how far the words tell the labels apart, and `looks` one other feature."""
    rng, rows = np.random.default_rng(seed), np.arange(2 * true)
    signs, cues, crop = (
        np.where(rows < true, 1, -1),
        rng.normal(0, 4, (len(rows), 12)),
        rng.normal(size=(len(rows), 33)),
    )
    cues[:, 0] = 6 * signs if telling else cues[:, 0]
    crop[:, -1] += lead * signs
    crop[:, 0] += looks * signs
    evidence = Evidence(cues[:, : 12 * (not lead)], (*(rng.normal(size=(len(rows), 8)) for _ in LOOKS), crop))
    return Examples(evidence, signs > 0, rows, rows, rows, 0 * rows, rows >= 0, 0.0 * rows, np.full(len(rows), np.nan))


def passes(candidates, shown):
    return not try_lesson(candidates, shown, spaces).fault


def test_labels_that_mean_nothing_seldom_pass_and_a_real_cue_does():
    assert sum(passes(NEW, examples(seed)) for seed in range(60)) <= 5
    assert all(passes(NEW, examples(seed, telling=True)) for seed in range(5))
    assert not passes(NEW, examples(0, 3, True))  # two of the twenty ways to label these fit as well


def test_copies_within_a_group_do_not_count_against_chance():
    def copied(seed):
        return replace(examples(seed)[np.repeat(np.arange(10), 4)], identities=np.arange(40), pictures=np.arange(40))

    assert sum(passes(NEW, copied(seed)) for seed in range(20)) <= 2


def test_ten_pictures_mostly_confirm_a_state_whose_words_are_fair_or_whose_looks_are_plain():
    def confirmed(**telling):
        return sum(passes(STATE, examples(seed, **telling)) for seed in range(40))

    assert confirmed(lead=1e-6) <= 4
    assert confirmed(lead=1) >= 24
    assert confirmed(lead=-1, looks=4) >= 36


def test_a_good_lesson_gives_way_to_a_present_model_that_is_better():
    shown = examples(0, 10, lead=1)
    assert passes(STATE, shown)
    perfect = replace(shown, answers=np.where(shown.labels, 1.0, -1.0), chances=1.0 * shown.labels)
    assert "against the present model's 20 right and 0 wrong" in try_lesson(STATE, perfect, spaces).fault
