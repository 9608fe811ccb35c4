"""What depth does."""

from __future__ import annotations

from benchmarks.tables.markdown import Tables, read, table

SCORES = {"balanced_accuracy": "balanced accuracy", "recall": "recall", "wrong_true_rate": "wrong TRUE"}
WAYS = {"without_depth": "Colour alone", "depth_lost": "Depth lost", "with_depth": "With depth"}


def _depth() -> str:
    result = read("depth_household_real_tabletop")
    ways, positions, time = result["answers"]["OnTop"], result["positions"], result["time"]
    facts = "{facts} facts, {true_facts} true".format_map(ways["with_depth"])
    rows = [[f"OnTop ({facts}): {title}", *(ways[way][key] for way in WAYS)] for key, title in SCORES.items()]
    error = positions["median_metres"]
    rows.append(
        [f"Median error of a position ({positions['objects']} objects)", "", "", error and f"{100 * error:.1f} cm"]
    )
    for degrees, row in result["turned"].items():
        rows.append([f"Answers that stay the same when turned by {degrees} degrees ({row['of']})", "", "", row["same"]])
    rows.append(
        ["Time added with ten objects", "", "", "{added_passes:.2f} bare passes, {added_ms:.0f} ms".format_map(time)]
    )
    return table([f"{result['frames']} frames", *WAYS.values()], rows)


def _checks() -> str:
    result = read("depth_checks_real_tabletop")
    sets = {"Real": result["real"], "Rendered": result["rendered"]}
    right = [f"{sum(one['right'].values())} of {one['frames'] * len(one['right'])}" for one in sets.values()]
    rows = [[f"Right frames: {'; '.join(result['real']['right'])}", *right]]
    for name in result["real"]["wrong"]:
        rows.append([name.capitalize(), *(f"{one['wrong'][name]} of {one['frames']}" for one in sets.values())])
    rows.append(["Time of the checks, for one frame", *(f"{one['median_ms']:.0f} ms" for one in sets.values())])
    return table(["Refused", *sets], rows)


TABLES: Tables = {"depth": _depth, "depth_checks": _checks}
