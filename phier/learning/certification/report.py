"""What `certify` promises, as a table."""

from __future__ import annotations

from dataclasses import dataclass

from phier.core.text_table import table
from phier.learning.certification.bounds import FEWEST_OF_A_LABEL
from phier.predicates.certificate import Certificate, Promise, Side

COLUMNS = ("predicate", "answer", "promise", "threshold", "labelled", "wrong", "recall", "needs")


@dataclass(frozen=True)
class CertifyReport:
    model: str  # the folder written
    certificate: Certificate
    pictures: int  # that were used
    scenes: int  # among them: a group, or a picture with its near copies, counts once
    warnings: tuple[str, ...]

    def rows(self) -> list[tuple[object, ...]]:
        """Under COLUMNS."""
        return [
            (promise.title, answer, *self._cells(promise, side, threshold))
            for promise in self.certificate.promises
            for answer, side, threshold in (
                ("TRUE", promise.true, f"above {promise.band.true_above:.6g}"),
                ("FALSE", promise.false, f"below {promise.band.false_below:.3g}"),
            )
        ]

    def summary(self) -> str:
        return (
            f"From {self.pictures} pictures of {self.scenes} different scenes. Each promise holds with "
            f"{self.certificate.confidence:.0%} confidence, for pictures and queries like these. "
            "All that is not promised is UNKNOWN in this model."
        )

    def __str__(self) -> str:
        warnings = (f"Warning: {warning}." for warning in self.warnings)
        return "\n\n".join([table([COLUMNS, *self.rows()]), self.summary(), *warnings, f"Wrote {self.model}."])

    def _cells(self, promise: Promise, side: Side, threshold: str) -> tuple[object, ...]:
        if side.answered:
            share = f"at most {100 * self.certificate.wrong_true:g}% wrong"
            return share, threshold, side.labelled, f"{side.wrong} of {side.answered}", round(side.recall, 3), None
        needs = "teaching: too few answers are right" if side.needs is None else f"about {side.needs} more labels"
        if min(promise.true.labelled, promise.false.labelled) < FEWEST_OF_A_LABEL:
            needs += ", both true and false"
        return "none: stays UNKNOWN", None, side.labelled, None, 0.0, needs
