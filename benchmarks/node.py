"""The node's memory and the time of a call, through the service, with the demo's camera and planner."""

from __future__ import annotations

import argparse
import re
import statistics
import time
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.record import RESULTS, write_result
from examples.rig import running_node
from phier.data.dataset import read_dataset

FRAMES = Path(__file__).parent.parent / "test" / "data" / "calvin"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="calvin", help="a shipped model's name")
    parser.add_argument("--data", type=Path, default=FRAMES, help="each call asks all the facts of its first frames")
    parser.add_argument("--frames", type=int, default=20)
    parser.add_argument("--results", type=Path, default=RESULTS, help="the folder to write to")
    options = parser.parse_args()
    samples = read_dataset(options.data)[: options.frames]
    queries = list(dict.fromkeys(str(fact) for sample in samples for fact in sample.facts))
    new: list[float] = []
    same: list[float] = []
    start = time.monotonic()
    with running_node(options.model) as rig:
        started = time.monotonic() - start
        for sample in samples:
            rig.cameras.show([np.asarray(Image.open(sample.image).convert("RGB").resize((640, 480)))])
            for times in (new, same):
                moment = rig.client.now()
                time.sleep(0.4)  # until frames have arrived
                start = time.monotonic()
                if (reply := rig.client.ask(queries, moment)).error_code:
                    raise SystemExit(reply.message)
                times.append(1000 * (time.monotonic() - start))
        peak = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{rig.process.pid}/status").read_text())[0]
    content = {
        "peak_gigabytes": int(peak) * 1024 / 1e9,
        "start_seconds": started,
        "queries": len(queries),
        "frames": len(samples),
        "new_frame_ms": statistics.median(new),
        "same_frame_ms": statistics.median(same),
    }
    write_result(options.results / f"{options.model}_node.json", options.data, dict(content))


if __name__ == "__main__":
    main()
