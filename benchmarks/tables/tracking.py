"""What a stream costs, and how well it remembers."""

from __future__ import annotations

from benchmarks.tables.markdown import Tables, read, table

COSTS = {
    "stream": "A stream",
    "still": "A stream of a still scene with sensor noise",
    "fresh": "A fresh `look` at each frame",
    "peer": "transformers' OWL-ViT on each frame, with a rule on its boxes",
}
MEMORIES = {
    "id kept": "An item has the same id after the arm has passed",
    "recalled behind the arm": "`OnTop` is recalled in frames where the arm hides the item",
    "recalled when closed in": "`Inside` is recalled once the container is shut",
    "removed, and still recalled": "An item that was taken away is still recalled in its place",
}
STAGED = {
    "covered": "A covered thing is recalled",
    "removed": "A removed thing is recalled",
    "same": "A thing keeps its id",
    "swapped": "Its id passes to another thing",
}


def _clips() -> str:
    vnni, avx2 = _stream_cells("tracking_clips"), _stream_cells("tracking_clips_avx2")
    return table(["20 facts a frame", "Zen 5", "Zen 3"], ([title, vnni[title], avx2[title]] for title in vnni))


def _stream_cells(name: str) -> dict[str, str]:
    result = read(name)
    return {
        f"Bare passes a frame: {title[0].lower()}{title[1:]}": f"{result['passes'][key]:.2f}"
        for key, title in COSTS.items()
    } | {
        "Frames in which the stream searched": f"{result['searches']} of {result['frames']}",
        "Its best guesses that agree with a fresh look's": f"{result['same'] / result['facts']:.3f}",
        "The same, where the fresh look is not UNKNOWN": f"{result['same_where_sure'] / result['sure']:.3f}",
        "Its changes of an answer ÷ those of fresh looks": f"{result['stream_flips'] / result['fresh_flips']:.2f}",
    }


def _renders() -> str:
    rows = read("tracking_renders")["rows"]
    return table(
        ["", "Share", "Of"],
        ([title, rows[key]["share"], rows[key]["of"]] for key, title in MEMORIES.items() if key in rows),
    )


def _memory() -> str:
    result, rows = read("tracking_memory"), []
    for part, title in STAGED.items():
        stories = result[part]
        count, films = (sum(one[key] for one in stories.values()) for key in ("count", "of"))
        worst = (min if part in ("covered", "same") else max)(stories, key=lambda one: stories[one]["count"])
        rows.append([title, f"{count} of {films}", f"{worst}: {stories[worst]['count']} of {stories[worst]['of']}"])
    return table(["", "Films", "The worst kind of film"], rows)


def _noise() -> str:
    result = read("tracking_noise")
    rows = [
        ("Objects that drop out of a stream", "stream_drops", "objects"),
        ("Objects that drop out of fresh looks", "fresh_drops", "objects"),
        ("Answers of `Visible` that are the same in both", "same", "answers"),
        ("Those that are TRUE in one and FALSE in the other", "opposite", "answers"),
    ]
    return table(["Under sensor noise", ""], ([title, f"{result[key]} of {result[of]}"] for title, key, of in rows))


TABLES: Tables = {
    "tracking_clips": _clips,
    "tracking_renders": _renders,
    "tracking_memory": _memory,
    "tracking_noise": _noise,
}
