"""The node's parameters. Their types, defaults, limits and descriptions stand here alone."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal

from pydantic import ConfigDict, Field
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.exceptions import InvalidParameterTypeException
from rclpy.node import Node
from rclpy.parameter import Parameter

from phier.errors import ConfigError
from phier.settings import Settings, validate
from phier.shipped_files import DEFAULT_MODEL

MAX_WAIT = 3600.0  # seconds


class NodeSettings(Settings):
    model_config = ConfigDict(strict=True)

    model: str = Field(DEFAULT_MODEL, min_length=1, description="A shipped model's name, or a model folder.")
    device: str = Field(
        "auto",
        pattern=r"^(auto|cpu|cuda(:\d+)?)$",
        description="auto, cpu, cuda or cuda:N. auto takes a GPU when there is one; cuda never falls back to the CPU.",
    )
    autostart: bool = Field(True, description="Configure and activate at start. Set false under a lifecycle manager.")
    image_transport: Literal["both", "raw", "compressed"] = Field(
        "both", description="Listen on image (raw), on image/compressed (compressed), or on both."
    )
    image_reliability: Literal["best_effort", "reliable"] = Field(
        "best_effort", description="best_effort hears every camera. reliable loses no frame, but needs a reliable one."
    )
    image_decoder: Literal["builtin", "cv_bridge"] = Field(
        "builtin", description="What decodes raw images: builtin or cv_bridge."
    )
    max_frame_age: float = Field(2.0, gt=0, description="Seconds after which a frame is too old to answer from.")
    default_timeout: float = Field(
        2.0, ge=0, le=MAX_WAIT, description="Seconds to wait for a usable frame when the request's timeout is zero."
    )
    use_arrival_time: bool = Field(
        False, description="Date frames by their arrival, not their stamps. For a camera whose clock is wrong."
    )


LIVE = frozenset({"max_frame_age", "default_timeout", "use_arrival_time"})  # the others apply at `configure`


class Parameters:
    """Declares the parameters, and refuses a wrong value both at start and later."""

    def __init__(self, node: Node, is_configured: Callable[[], bool]) -> None:
        self._node, self._is_configured = node, is_configured
        for name, field in NodeSettings.model_fields.items():
            descriptor = ParameterDescriptor(
                description=field.description,
                additional_constraints="" if name in LIVE else "can be set only while the node is unconfigured",
                dynamic_typing=field.annotation is float,  # rclpy would refuse `1` for a double
            )
            try:
                node.declare_parameter(name, field.default, descriptor)
            except InvalidParameterTypeException as error:
                raise ConfigError(f"parameter {name} has the wrong type: {error}") from error
        self.read()
        node.add_on_set_parameters_callback(self._check)

    def read(self, changes: dict[str, object] | None = None) -> NodeSettings:
        values = {name: self._node.get_parameter(name).value for name in NodeSettings.model_fields}
        return validate(NodeSettings, values | (changes or {}), "parameter", ConfigError)

    def _check(self, parameters: list[Parameter]) -> SetParametersResult:
        changes = {one.name: one.value for one in parameters if one.name in NodeSettings.model_fields}
        try:
            self.read(changes)
        except ConfigError as error:
            return SetParametersResult(successful=False, reason=str(error))
        if self._is_configured() and (fixed := sorted(changes.keys() - LIVE)):
            reason = f"{fixed[0]} applies when the node is configured. Deactivate and clean up the node, then set it"
            return SetParametersResult(successful=False, reason=reason)
        return SetParametersResult(successful=True)
