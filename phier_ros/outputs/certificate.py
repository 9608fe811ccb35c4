"""What a certified model promises, and whether the cameras still show what it was certified on."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from diagnostic_msgs.msg import DiagnosticStatus

from phier_ros.outputs.diagnostics import Status

if TYPE_CHECKING:
    from phier.predicates.certificate import Certificate


def certificate_status(certificate: Certificate | None, alike: Mapping[str, Sequence[bool]]) -> Status:
    """`alike` tells of each camera's last few frames whether they look like the certified ones."""
    if certificate is None:
        return Status(DiagnosticStatus.OK, "not certified")
    values: dict[str, object] = {one.title: " and ".join(one.answers) or "none" for one in certificate.promises}
    if certificate.is_empty:
        return Status(DiagnosticStatus.WARN, "nothing is promised, so every answer is UNKNOWN. Label more", values)
    if strange := [name for name, frames in alike.items() if 2 * sum(frames) < len(frames)]:
        drifted = f"the frames of {' and '.join(strange)} no longer look like the certified ones"
        return Status(DiagnosticStatus.WARN, f"{drifted}, so the promise may not hold. Certify on such frames", values)
    return Status(DiagnosticStatus.OK, str(certificate), values)
