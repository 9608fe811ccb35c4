"""Time and memory."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from benchmarks.tables.markdown import Tables, read, table

MODELS = ("household", "household-fast")
COUNTS = (1, 10, 100, 1000)
PEERS = {
    "bare": "A bare pass",
    "owlvit": "transformers' OWL-ViT with the box rule",
    "pixel": "The `pixel` encoder",
    "smolvlm": "SmolVLM-256M",
}


def _times(result: str) -> str:
    def cell(row: Any, key: str) -> str:
        if key in row.get("extrapolated", ()):
            return f"about {row[key]['median']:,.0f}, extrapolated"
        return f"{row[key]['median']:,.0f} / {row[key]['p99']:,.0f}" if key in row else ""

    rows = (
        [PEERS.get(name, name), *(cell(row, f"new {count}") for count in COUNTS), f"{row['gigabytes']:.2f}"]
        for name, row in read(result)["rows"].items()
    )
    return table(["Facts on a new frame", *(f"{count:,}" for count in COUNTS), "Peak GB"], rows)


def _by_model(
    title: str, measures: Callable[[dict[str, float], dict[str, float]], dict[str, str]], result: str = "speed_cpu"
) -> str:
    """`measures` gets the medians of a model's library and of its service."""
    columns = {}
    rows = read(result)["rows"]
    for model in MODELS:
        library, service = (
            {
                key: value["median"] if isinstance(value, dict) else value
                for key, value in rows[f"{model}, {way}"].items()
            }
            for way in ("library", "service")
        )
        peers = {peer: rows[peer]["new 100"]["median"] for peer in PEERS}
        columns[f"`{model}`"] = measures(library | peers, service)
    keys = next(iter(columns.values()))
    return table([title, *columns], ([key, *(one[key] for one in columns.values())] for key in keys))


def _ratios(library: dict[str, float], service: dict[str, float]) -> dict[str, str]:
    hundred = library["new 100"]
    return {
        "Time for 100 facts ÷ time for one": f"{hundred / library['new 1']:.2f}",
        "Time for 1,000 facts ÷ time for one": f"{library['new 1000'] / library['new 1']:.2f}",
        "Time for 100 facts ÷ the `pixel` encoder's": f"1/{library['pixel'] / hundred:.0f}",
        "A second call on the frame ÷ the first": f"{library['same 100'] / hundred:.2%}",
        "What the service adds to a second call, for one fact": f"{service['same 1'] - library['same 1']:.1f} ms",
        "The same for 100 facts": f"{service['same 100'] - library['same 100']:.1f} ms",
        "The same on a new frame (within timing noise)": f"{service['new 100'] - hundred:.0f} ms",
        "The same while a 30 Hz camera shares the cores": f"{service['busy'] - hundred:.0f} ms",
        "An idle node under that camera": f"{service['idle_cores']:.0%} of a core",
        "The node's memory that is not mapped from files": f"{service['anonymous_gigabytes']:.2f} GB",
    }


def _stages(library: dict[str, float], service: dict[str, float]) -> dict[str, str]:
    titles = {
        "backbone": "Resizing and the backbone",
        "detector": "The detector",
        "finding": "Finding 11 objects",
        "facts": "Scoring and answering 100 facts",
    }
    return {title: f"{library[key]:.0f} ms" for key, title in titles.items()}


def _running(library: dict[str, float], service: dict[str, float]) -> dict[str, str]:
    def cost(key: str) -> str:
        return f"{library[key]:.0f} ms, {library[key] / library['bare']:.1f} passes"

    return {
        "100 facts on a new frame": cost("new 100"),
        "The same ÷ transformers' OWL-ViT with the box rule": f"{library['new 100'] / library['owlvit']:.2f}",
        "The same through the node": f"{service['new 100']:.0f} ms",
        "That call again, on the same frame": f"{service['same 100']:.0f} ms",
        "A new name, once": cost("new_name_ms"),
        "The node's peak memory": f"{service['gigabytes']:.2f} GB",
    }


def _speed(library: dict[str, float], service: dict[str, float]) -> dict[str, str]:
    return _running(library, service) | {"From start to a ready node": f"{service['start_seconds']:.1f} s"}


def _soak() -> str:
    soak = read("soak")
    memory, codes = soak["gigabytes"], soak["error_codes"]
    rows = [
        ("Calls; of these, in bursts", f"{soak['calls']:,}; {soak['burst_calls']:,}"),
        ("Calls with no reply", soak["unanswered"]),
        ("Replies by `error_code`", "; ".join(f"{code}: {codes[code]:,}" for code in sorted(codes, key=int))),
        ("Camera deaths", soak["camera_deaths"]),
        ("Of these, while a watched fact was TRUE", soak["deaths_with_a_true_watched_fact"]),
        ("From a death until no watched fact is TRUE: longest", f"{soak['longest_expiry_seconds']:.1f} s"),
        ("TRUE answers, called for or watched", f"{soak['trues']:,}"),
        ("Of these, stale", soak["stale_trues"]),
        ("Of these, from spoilt frames", soak["trues_from_spoilt_frames"]),
        (
            "A client's call that is answered: median, longest",
            f"{soak['median_seconds']:.1f} s, {soak['longest_seconds']:.1f} s",
        ),
        ("The swap's error code", soak["swap_error_code"]),
        ("Memory: after warm-up, at the end, peak", ", ".join(f"{one:.2f} GB" for one in memory.values())),
        ("Memory in each tenth of the run, in GB", ", ".join(f"{one:.2f}" for one in soak["gigabytes_by_tenths"])),
        ("Growth after warm-up", f"{soak['growth']:.1%}"),
    ]
    return table([f"In {soak['minutes']:g} minutes", ""], rows)


TABLES: Tables = {
    "times": lambda: _times("speed_cpu"),
    "speed": lambda: _by_model("Two cores with AVX-512 VNNI (Zen 5)", _speed),
    "speed_avx2": lambda: _by_model("Two cores with AVX2 alone (Zen 3)", _running, "speed_cpu_avx2"),
    "ratios": lambda: _by_model("From the medians", _ratios),
    "stages": lambda: _by_model("Stage", _stages),
    "soak": _soak,
}
