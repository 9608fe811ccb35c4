"""A dataset from a recording and the timed plan that the robot carried out in it."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from phier.core.depth import MILLIMETRES, in_millimetres
from phier.core.errors import DatasetError, OutputExistsError
from phier.core.query import Fact
from phier.core.spellings import respelt
from phier.data.importers.output import Imported, Output, plain
from phier.data.recordings.footage import SECOND, Footage
from phier.data.recordings.geometry import Geometry
from phier.planning.bindings import Bindings
from phier.planning.logs.timed_plan import Execution, read_plan
from phier.planning.logs.timeline import Timeline
from phier.planning.meanings import Meanings
from phier.planning.model_terms import ModelTerms
from phier.planning.pddl.task import Task

LISTED = 5  # in a warning


def import_plan(
    plan: Path,
    footage: Footage,
    task: Task,
    bindings: Bindings,
    terms: ModelTerms,
    out: Path,
    count: int,
    rate: float | None,
) -> Imported:
    """At most `count` frames of each action and each pause, and `rate` a second. `out` may hold other recordings."""
    output = Output(out, {"importer": "plan"}, adding=True)
    times = (np.array(footage.times) - footage.times[0]) / SECOND
    executions = _on_its_clock(read_plan(plan, task), footage, plan)
    timeline = Timeline(executions, task, Meanings(task, bindings, terms), terms)
    wanted, rows, name = _sample(times, timeline, count, rate), list[dict[str, Any]](), ""
    if not wanted:
        reasons = [*timeline.clashes, *(f"{text}: {why}" for text, why in timeline.left_out.items())]
        cause = _some(reasons) or "its actions failed, or leave no frame before or after them"
        raise DatasetError(f"{plan} gives no label to a frame of {footage.source}: {cause}. Check plan and bindings")
    for index, (_, picture, geometry) in enumerate(footage.pictures()):
        if picture is None:
            continue
        if not name:
            digest = hashlib.sha256(picture.tobytes() + times.tobytes()).hexdigest()[:8]
            name = f"{plain(footage.source.resolve().stem)}-{digest}"
            if f"-{digest}-".encode() in output.earlier_rows:
                raise OutputExistsError(out, f"the frames of {footage.source}")
        if index in wanted:
            facts = {str(fact): holds for fact, holds in timeline.labels(times[index]).items()}
            group = f"{timeline.execution(times[index])} in {name}"
            rows.append({**_save(output, f"{name}-{index:06d}", picture, geometry), "facts": facts, "group": group})
    if not rows:
        raise DatasetError(f"the labelled frames of {footage.source} are all broken. Record it again")
    warnings = _warnings(executions, timeline, times, terms)
    return Imported(output.write_jsonl(rows), len(rows), sum(len(row["facts"]) for row in rows), tuple(warnings))


def _on_its_clock(plan: list[Execution], footage: Footage, file: Path) -> list[Execution]:
    """In seconds from the first frame. A bag's plan may have the recorder's own times, if they can be nothing else."""
    first, length = footage.times[0] / SECOND, (max(footage.times) - footage.times[0]) / SECOND
    if plan[0].start <= length:
        return plan
    if not any(first <= one.end and one.start <= first + length for one in plan):
        raise DatasetError(
            f"{file} begins at {plan[0].start:.12g} s, and {footage.source} lasts {length:.1f} s. "
            "Give times in seconds from the first frame, and the right --rate for a folder"
        )
    return [one._replace(start=one.start - first, end=one.end - first) for one in plan]


def _sample(times: np.ndarray, timeline: Timeline, count: int, rate: float | None) -> set[int]:
    """Indices into `times`, of frames that have a label."""
    ticks = np.floor(times * rate + 1e-3) if rate else np.arange(len(times))
    labelled = [index for index in np.unique(ticks, return_index=True)[1].tolist() if timeline.labels(times[index])]
    periods, wanted = np.searchsorted(timeline.boundaries, times), set[int]()
    for _, members in groupby(labelled, lambda index: periods[index]):
        indices = list(members)
        taken = min(count, len(indices))
        wanted.update(indices[int((at + 0.5) * len(indices) / taken)] for at in range(taken))
    return wanted


def _save(output: Output, name: str, picture: np.ndarray, geometry: Geometry) -> dict[str, Any]:
    depth, intrinsics, up = geometry
    row: dict[str, Any] = {"image": output.save_image(name, picture)} | ({} if up is None else {"up": up})
    if depth is not None:
        file = output.save_image(name, in_millimetres(depth), "depth")
        row |= {"depth": file, "depth_scale": 1 / MILLIMETRES, "intrinsics": intrinsics}
    return row


def _warnings(plan: Sequence[Execution], timeline: Timeline, times: np.ndarray, terms: ModelTerms) -> Iterator[str]:
    def is_new(fact: Fact) -> bool:
        return {fact.key[0], respelt(fact).key[0]}.isdisjoint(terms.predicates or ())

    if late := [str(one) for one in plan if one.end > times.max() and not one.failed]:
        yield f"the recording ends at {times.max():.1f} s, so it lacks the effects of {_some(late)}"
    if timeline.clashes:
        yield f"{_some(timeline.clashes)}. Those frames get no such label. Add what is missing, or mark a failure"
    if timeline.left_out:
        yield f"these give no label: {_some([f'{text}, since {why}' for text, why in timeline.left_out.items()])}"
    if new := sorted({fact.predicate for fact in timeline.facts if is_new(fact)}):
        yield f"adapt will teach these as new predicates: {_some(new)}. Bind one that no camera shows to `keep`"


def _some(texts: Sequence[str]) -> str:
    return "; ".join([*texts[:LISTED], *[f"and {len(texts) - LISTED} more"] * (len(texts) > LISTED)])
