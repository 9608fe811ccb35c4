"""Multiple-choice questions to a language model, with caching and with guards against poor replies."""

from __future__ import annotations

import hashlib
import re
import string
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from phier.core.errors import LanguageModelError
from phier.core.files import replacing
from phier.learning.language.chat import Chat

ATTEMPTS = 3  # at one question
GIVE_UP = 5  # questions in a row without a usable reply
REMINDER = "\nYour last reply could not be read. Write one capital letter and nothing else."


def read_letter(reply: str, letters: str) -> str | None:
    """The choice in replies like "B", "(b).", "B) because ..." or "The answer is **B**"; None if there is no one."""
    for pattern in (
        rf"(?i)^\W*([{letters}])\W*$",
        rf"(?i:answer|option|choice)\W*(?:is\W*)?\b([{letters}])\b(?! or\b)",
        rf"^\W*([{letters}])[).:*\n]",
    ):
        if len(found := set(re.findall(pattern, reply))) == 1:
            return str(found.pop().upper())
    return None


class Oracle:
    def __init__(self, chat: Chat, cache: Path) -> None:
        self._chat, self._cache = chat, cache
        self._failures = 0
        self.counts = Counter(dict.fromkeys(("questions", "cached", "malformed", "contradictory"), 0))

    def choose(self, question: str, options: Sequence[str]) -> int | None:
        """Asks twice, with the options in both orders. None unless both replies pick the same option."""
        forward, backward = self._ask(question, options), self._ask(question, options[::-1])
        if forward is None or backward is None:
            return None
        if forward != len(options) - 1 - backward:
            self.counts["contradictory"] += 1
            return None
        return forward

    def _ask(self, question: str, options: Sequence[str]) -> int | None:
        letters = string.ascii_uppercase[: len(options)]
        menu = "\n".join(f"{letter}) {option}" for letter, option in zip(letters, options, strict=True))
        prompt = f"{question}\n{menu}\nReply with the letter alone."
        file = self._cache / hashlib.sha256(f"{self._chat.identity}\n{prompt}".encode()).hexdigest()
        self.counts["questions"] += 1
        if file.is_file() and (letter := read_letter(file.read_text("utf-8", "replace"), letters)):
            self.counts["cached"] += 1
            return letters.index(letter)
        for attempt in range(ATTEMPTS):
            reply = self._chat.reply(prompt + REMINDER * (attempt > 0), letters)
            if letter := read_letter(reply, letters):
                with replacing(file) as scratch:
                    scratch.write_text(letter, "utf-8")
                self._failures = 0
                return letters.index(letter)
        self.counts["malformed"] += 1
        self._failures += 1
        if self._failures >= GIVE_UP:
            raise LanguageModelError(
                f"{self._chat.name} gave no usable reply to {GIVE_UP} questions in a row; the last was {reply!r:.100}. "
                "Use an instruction-tuned model"
            )
        return None
