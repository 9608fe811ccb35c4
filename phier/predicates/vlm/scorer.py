"""From the server's replies about one fact to a score."""

from __future__ import annotations

import asyncio
import math
import re
from collections.abc import Iterator, MutableMapping, Sequence
from typing import NamedTuple

import numpy as np

from phier.core.answer import SURE, VLM_TIMEOUT
from phier.core.errors import ConfigError, LanguageModelError
from phier.predicates.vlm.prompt import Question, Subject
from phier.pretrained.server import Reply, Server

AT_ONCE = 4  # facts of one call. The limit is not shared, so that a long call leaves room for a short one
UNMEASURED = 0.9  # the chance of a reply whose server gives no probabilities
_VERDICT = re.compile(r"\W*(?:(yes|no)\**\s*(?:$|[.,!\"\n])|(?:i )?(?:cannot|can't|can not) tell)", re.IGNORECASE)


class Opinion(NamedTuple):
    probability: float = 0.5
    doubt: str = ""  # why that is no answer; it reads on from the model's name
    is_fault: bool = False  # it tells nothing of the picture, and another try may


class VlmScorer:
    def __init__(self, name: str | None, url: str | None, timeout: float = VLM_TIMEOUT) -> None:
        if not (name and url):
            raise ConfigError("vlm and vlm_url go together. Give both, such as qwen3-vl and http://localhost:11434/v1")
        if not (isinstance(timeout, int | float) and 0 < timeout < math.inf):
            raise ConfigError(f"vlm_timeout is {timeout!r:.40}. Give the seconds that a call may wait for the server")
        self.name, self.server = name, Server(name, url)
        self.timeout: float = timeout

    @staticmethod
    def of(name: str | None, url: str | None, timeout: float = VLM_TIMEOUT) -> VlmScorer | None:
        return VlmScorer(name, url, timeout) if name or url else None

    async def score(
        self, pixels: np.ndarray, questions: Sequence[Question], kept: MutableMapping[Question, Opinion], seconds: float
    ) -> dict[Question, Opinion]:
        """Within that time. `kept` has the earlier opinions on this picture, and gets the new ones."""

        async def work(left: Iterator[Question]) -> None:
            for question in left:
                found[question] = await self._opinion(question, pixels)
                if not found[question].is_fault:
                    kept[question] = found[question]

        found = {one: kept[one] for one in questions if one in kept}
        left, fault = iter([one for one in questions if one not in found]), ""
        workers = [asyncio.ensure_future(work(left)) for _ in range(AT_ONCE)]
        try:
            await asyncio.wait_for(asyncio.gather(*workers), seconds)
        except asyncio.TimeoutError:
            fault = f"gave no reply in time ({max(seconds, 0):.3g} s). Ask fewer facts at once, or raise the timeout"
        except LanguageModelError as error:
            fault = f"failed: {error}"
        finally:
            for worker in workers:
                worker.cancel()
        return {one: found.get(one, Opinion(doubt=fault, is_fault=True)) for one in questions}

    def check(self) -> str:
        """How it fails on a plain red picture, if it does. Raises unless the server replies in form."""
        questions = [Question((Subject("picture"),), colour) for colour in ("red", "blue")]
        red = np.full((224, 224, 3), (220, 20, 20), np.uint8)
        opinions = self.server.start(self.score(red, questions, {}, self.timeout)).result().values()
        if fault := next((one.doubt for one in opinions if one.is_fault), ""):
            raise LanguageModelError(f"{self.name} {fault}")
        if doubt := next((one.doubt for one in opinions if one.doubt), ""):
            return doubt
        return "" if [one.probability > 0.5 for one in opinions] == [True, False] else "is wrong"

    async def _opinion(self, question: Question, pixels: np.ndarray) -> Opinion:
        """The least sure of its replies, if they all agree."""
        jpeg, chances = await asyncio.to_thread(question.jpeg, pixels), list[float]()
        for prompt, yes_holds in question.prompts():
            reply = await self.server.reply(prompt, jpeg)
            if not (verdict := _VERDICT.match(reply.text)):
                return Opinion(doubt=f"gave no yes or no, but {reply.text!r:.60}", is_fault=True)
            if not verdict[1]:
                return Opinion(doubt="cannot tell")
            chances.append(_chance(reply) if (verdict[1].lower() == "yes") == yes_holds else 1 - _chance(reply))
            if not _chance(reply) > SURE:
                return Opinion(float(np.nan_to_num(np.mean(chances), nan=0.5)), "is not sure")
            if min(chances) < 0.5 < max(chances):
                return Opinion(float(np.mean(chances)), "contradicts itself")
        return Opinion(min(chances, key=lambda chance: abs(chance - 0.5)))


def _chance(reply: Reply) -> float:
    return UNMEASURED if reply.chance is None else reply.chance
