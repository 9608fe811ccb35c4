"""Bring an older model.json to the present format, in memory. Stored files are never rewritten."""

from __future__ import annotations

from typing import Any

from phier.core.names import ARTICLES, COLOURS, NO_COLOUR, split_colour, split_colour_word

# What the code held when it wrote format 1. These values never change.
_SCORING = {
    "backbone_weight": 50.0,
    "colour_weight": 2.0,
    "colour_floor": 0.03,
    "hue_par": 0.4,
    "grey_par": 0.9,
    "runner_up": 0.5,
    "seen_score": -1.9,
}
_PLACING = {
    "boxes": 24,
    "places": 4,
    "same_place": 0.4,
    "sharpness": 2.0,
    "nowhere_score": -2.0,
    "negligible": 0.02,
    "same_object": 0.05,
}
_BAND = {"false_below": 0.15, "true_above": 0.85}


def model_from_format_1(content: dict[str, Any]) -> dict[str, Any]:
    """Format 1 had no `finding` and no `judging`: all followed from whether the model had a detector."""
    detects = content["architecture"].get("detector") is not None
    taught = [*content["vocabulary"]["objects"], *content.get("calibration", {}).get("leniency", ())]
    finding = {
        "detectors": ["trained-masks", "proposals"] if detects else ["trained-masks"],
        "segmenter": "colour-cut" if detects else "box",
        "scoring": _SCORING,
        "placing": _PLACING | {"coincident": 0.35 if detects else 0.0},
        # It took each colour word for a colour, and fitted its objects' embeddings and thresholds to that.
        "colours": {
            name: COLOURS[colour]
            for name in taught
            if (colour := split_colour_word(name)[0]) not in (NO_COLOUR, split_colour(name)[0])
        },
    }
    for readout in content.get("readouts", ()):  # and it took "an orange" for an "an" of some colour
        slots = readout["signature"]["arguments"]
        slots[:] = [[*slot, *["* orange"] * any(f"* {article}" in slot for article in ARTICLES)] for slot in slots]
    judging = {"head_takes_any_object": detects, "answers_unfamiliar_frames": detects, "band": _BAND}
    return content | {"finding": finding, "judging": judging}


def model_from_format_2(content: dict[str, Any]) -> dict[str, Any]:
    """Format 2 grouped the settings of finding otherwise. With relations it had two heads, which shared the answers."""
    finding = content["finding"]
    scoring, placing = dict(finding.get("scoring", {})), dict(finding.get("placing", {}))
    colouring = _taken(scoring, "colour_floor", "hue_par", "grey_par", "runner_up")
    scoring |= _taken(placing, "tie", "strong", "margin")
    content = content | {"finding": finding | {"scoring": scoring, "placing": placing, "colouring": colouring}}
    content = content | {"judging": content["judging"] | {"reads_names": False}}
    content = content | {"taught_from": {"unrecorded": content["vocabulary"].get("shown", ())}}
    if relations := content.get("relations"):
        return content | {"two_heads": _taken(relations, "new", "familiar_share", "kind_shares")}
    return content


def _taken(part: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {key: part.pop(key) for key in keys if key in part}
