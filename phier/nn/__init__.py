"""The trained part of PHIER: grounding, the object-centric encoder and the hyperbolic head.

Shapes: B frames, K objects a frame, N facts, D backbone width, G side of a mask, E predicate embedding width.
"""

from typing import Literal

EncoderKind = Literal["shared", "open", "pixel", "whole"]
