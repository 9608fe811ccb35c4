"""What the speed benchmark times: our models through the library and the service, and their peers."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

import phier
from benchmarks.box_rule import box_rule
from benchmarks.record import memory
from benchmarks.workload import Photograph
from phier.core.query import Fact, parse_query
from phier.predicates.hierarchy import Hierarchy
from phier.predicates.states import Contrasts
from phier.predicates.vocabulary import Vocabulary
from phier.pretrained.from_transformers import WEIGHTS, load_pretrained, load_processor
from phier.pretrained.hub import locate
from phier.pretrained.loading import load_backbone
from phier.runtime.devices import choose_device
from phier.runtime.model import Model
from phier.runtime.parts import PretrainedParts
from phier.storage.shipped import DEFAULT_BACKBONE, HIERARCHY

COUNTS = (1, 10, 100, 1000)
TYPICAL = 100  # facts, for the stages and for the busy camera
IDLE_SECONDS = 15
DETECTOR = "google/owlvit-base-patch32"


def timed(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return 1000 * (time.perf_counter() - start)


class Subject:
    every = 1  # it takes part in one of so many rounds

    def measure(self, photo: Photograph, count: int) -> dict[str, float]:
        """Milliseconds, by name. The photograph is not that of the last call."""
        raise NotImplementedError

    def finish(self) -> dict[str, Any]:
        on_gpu = {"gpu_gigabytes": torch.cuda.max_memory_reserved() / 1e9} if torch.cuda.is_initialized() else {}
        return {"gigabytes": memory(), **on_gpu}


class Library(Subject):
    def __init__(self, name: str, photos: Sequence[Photograph], device: str, runtime: str = "auto") -> None:
        self._model = phier.load(name, device, runtime=runtime)
        for photo in photos:
            self._model.ask(photo.picture, photo.facts(COUNTS[-1]))

    def measure(self, photo: Photograph, count: int) -> dict[str, float]:
        call = partial(self._model.ask, photo.picture, photo.facts(count))
        return {f"new {count}": timed(call), f"same {count}": timed(call)} | (
            self._stages(photo) if count == TYPICAL else {}
        )

    def finish(self) -> dict[str, Any]:
        peaks, lexicon = super().finish(), self._model.parts.lexicon
        name = np.median([timed(partial(lexicon.encode, [f"thing {n}"])) for n in range(5)]) if lexicon else 0
        return {"runtime": self._model.runtime, "new_name_ms": float(name), **peaks}

    def _stages(self, photo: Photograph) -> dict[str, float]:
        model, made = self._model, list[Any]()
        frame, lexicon = model.frame(photo.picture), model.parts.lexicon
        stages = {"backbone": timed(frame.encoded)}
        if lexicon:
            stages["detector"] = timed(lambda: made.append(frame.proposals(lexicon.detector)))
            frame = replace(frame, stored_proposals=lambda _: made[0])
        view = model.view(frame)
        stages["finding"] = timed(partial(view.scene.look_for, model.info.vocabulary.spelt(photo.objects)))
        return {"detector": 0.0} | stages | {"facts": timed(partial(view.ask, photo.facts(TYPICAL)))}


class Service(Subject):
    """The camera rests during a call, but for the timing named "busy"; it runs on the same cores."""

    def __init__(self, name: str, photos: Sequence[Photograph], device: str) -> None:
        from examples.rig import running_node

        self._stack, start, self._photos = ExitStack(), time.monotonic(), photos
        self._rig = self._stack.enter_context(running_node(name, rate=30, device=device, max_frame_age="60.0"))
        self._start_seconds = time.monotonic() - start
        for photo in photos:
            self._show(photo.picture, photo.facts(COUNTS[-1]))()

    def measure(self, photo: Photograph, count: int) -> dict[str, float]:
        mirrored = photo.picture[:, ::-1].copy()  # the node's stream would not search a near copy anew
        timings = {"busy": timed(self._show(mirrored, photo.facts(count)))} if count == TYPICAL else {}
        call = self._show(photo.picture, photo.facts(count))
        self._rig.cameras.show([])
        time.sleep(0.05)
        return timings | {f"new {count}": timed(call), f"same {count}": timed(call)}

    def finish(self) -> dict[str, Any]:
        with self._stack:
            self._rig.cameras.show([self._photos[0].picture])
            before, process = self._busy_seconds(), self._rig.process.pid
            time.sleep(IDLE_SECONDS)
            return {
                "idle_cores": (self._busy_seconds() - before) / IDLE_SECONDS,
                "gigabytes": memory(process),
                "anonymous_gigabytes": memory(process, "RssAnon"),
                "start_seconds": self._start_seconds,
            }

    def _show(self, picture: np.ndarray, queries: list[str]) -> Callable[[], None]:
        """Return the call that asks about it, once it has arrived."""
        self._rig.cameras.show([picture])
        moment = self._rig.client.now()
        time.sleep(0.15)

        def ask() -> None:
            if (reply := self._rig.client.ask(queries, moment, 10)).error_code:
                raise RuntimeError(reply.message)

        return ask

    def _busy_seconds(self) -> float:
        user, system = Path(f"/proc/{self._rig.process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


class Bare(Subject):
    """SigLIP's image tower as transformers runs it, in float32, on pixels that are ready."""

    def __init__(self, photos: Sequence[Photograph], device: str) -> None:
        folder, target = locate(DEFAULT_BACKBONE, None, WEIGHTS)[1], choose_device(device)
        tower = load_pretrained("SiglipVisionModel", folder).requires_grad_(False).to(target)
        self._pass = partial(tower, torch.randn(1, 3, 224, 224, device=target))
        self._pass()

    def measure(self, photo: Photograph, count: int) -> dict[str, float]:
        return {f"new {count}": timed(self._pass)} if count == TYPICAL else {}


class OwlVit(Subject):
    """What a user would build: transformers' OWL-ViT on each frame, in float32, and the box rule."""

    def __init__(self, photos: Sequence[Photograph], device: str) -> None:
        folder = locate(DETECTOR, None, WEIGHTS)[1]
        self._processor = load_processor(folder)
        self._model = load_pretrained("OwlViTForObjectDetection", folder).to(choose_device(device))
        for photo in photos[:1]:
            self.measure(photo, TYPICAL)

    @torch.no_grad()
    def ask(self, picture: np.ndarray, objects: Sequence[str], facts: Sequence[Fact]) -> list[bool | None]:
        inputs = self._processor(text=[list(objects)], images=picture, return_tensors="pt")
        output = self._model(**inputs.to(self._model.device))
        centres, sizes = output.pred_boxes[0, output.logits[0].argmax(0)].chunk(2, 1)
        boxes = dict(zip(objects, torch.cat([centres - sizes / 2, centres + sizes / 2], 1).tolist(), strict=True))
        return [box_rule(fact.predicate, *(boxes[name] for name in fact.arguments)) for fact in facts]

    def measure(self, photo: Photograph, count: int) -> dict[str, float]:
        facts = [parse_query(text).fact for text in photo.facts(count)]
        objects = sorted({name for fact in facts for name in fact.arguments})
        return {f"new {count}": timed(partial(self.ask, photo.picture, objects, facts))}


class Pixel(Subject):
    """The paper's encoder with a ViT-B/16, untrained: its weights do not change its cost. A pair gets one pass."""

    every = 14

    def __init__(self, photos: Sequence[Photograph], device: str) -> None:
        from phier.learning.training.recipe import Recipe
        from phier.learning.training.train import untrained

        vocabulary = Vocabulary.of(parse_query(text).fact for photo in photos for text in photo.facts(COUNTS[-1]))
        backbone = load_backbone(DEFAULT_BACKBONE, None, choose_device(device))
        info, network = untrained(Recipe(encoder="pixel"), vocabulary, Hierarchy.read(HIERARCHY), backbone)
        self._model = Model(info, network, PretrainedParts(backbone, Contrasts(backbone)))
        self._model.ask(photos[-1].picture, photos[-1].facts(1))

    def measure(self, photo: Photograph, count: int) -> dict[str, float]:
        return {f"new {count}": timed(partial(self._model.ask, photo.picture ^ 1, photo.facts(count)))}


class SmolVlm(Subject):
    """On the CPU. Each fact is a prompt of its own with the picture, so the larger counts are multiples of one."""

    every = 8

    def __init__(self, photos: Sequence[Photograph], device: str) -> None:
        from benchmarks.vision_language import Oracle

        self._oracle = Oracle()
        self.measure(photos[0], 1)

    def measure(self, photo: Photograph, count: int) -> dict[str, float]:
        if count > 1:
            return {}
        one = timed(partial(self._oracle.says_yes, photo.picture, f"Is {photo.facts(1)[0]} true?"))
        return {f"new {each}": each * one for each in COUNTS}

    def finish(self) -> dict[str, Any]:
        return super().finish() | {"extrapolated": [f"new {count}" for count in COUNTS[1:]]}
