"""The node's parameters. Their types, defaults, limits and descriptions stand here alone."""

from __future__ import annotations

import array
import operator
from collections.abc import Callable
from typing import Literal

from pydantic import ConfigDict, Field, FiniteFloat, NonNegativeInt, field_validator, model_validator
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.exceptions import InvalidParameterTypeException
from rclpy.node import Node
from rclpy.parameter import Parameter

from phier.core.answer import MEMORY, VLM_TIMEOUT
from phier.core.depth import read_depth_scale
from phier.core.errors import ConfigError, DepthError, QueryError
from phier.core.query import MAX_NAMES, is_name, parse_query
from phier.core.settings import Settings, validate
from phier.data.ros_depth import LEVEL_FRAMES, MAX_SKEW
from phier.storage.shipped import ATTRIBUTES_FILE, DEFAULT_ATTRIBUTES, DEFAULT_MODEL, MODEL_FILE, shipped_models
from phier_ros.common.errors import InvalidRequestError
from phier_ros.common.queries import MAX_QUERIES, check_size

MAX_WAIT = 3600.0  # seconds
MAX_CAMERAS = 16
DEPTH, INFO = "depth", "camera_info"  # the first camera's topics, unless they are set or remapped


def _listed(value: object) -> object:
    """An empty list arrives with no type."""
    return [] if value is None else [value] if isinstance(value, str) else value


class NodeSettings(Settings):
    model_config = ConfigDict(strict=True)

    model: str = Field(DEFAULT_MODEL, min_length=1, description="A shipped model's name, or a model folder.")
    attribute_model: str = Field(
        DEFAULT_ATTRIBUTES,
        description="The attribute model's name or folder. Empty turns describe and HasAttribute off.",
    )
    detector: str = Field(
        "", description="A transformers zero-shot detector, by name or folder. Empty: the model's own."
    )
    vlm: str = Field("", description="A vision-language model, which is asked about what a call would leave UNKNOWN.")
    vlm_url: str = Field("", description="Its OpenAI-compatible server, to which frames are then sent.")
    vlm_timeout: float = Field(
        VLM_TIMEOUT, gt=0, le=MAX_WAIT, description="Seconds that a call may wait for it when its timeout is zero."
    )
    device: str = Field(
        "auto",
        pattern=r"^(auto|cpu|cuda(:\d+)?)$",
        description="auto, cpu, cuda or cuda:N. auto takes a GPU when there is one; cuda never falls back to the CPU.",
    )
    runtime: Literal["auto", "torch"] = Field(
        "auto", description="auto uses 8 or 16 bits where that is faster. torch is plain float32."
    )
    threads: int = Field(0, ge=0, le=1024, description="CPU threads for the model. 0 takes one for each core.")
    autostart: bool = Field(True, description="Configure and activate at start. Set false under a lifecycle manager.")
    cameras: list[str] = Field(
        ["image"], min_length=1, max_length=MAX_CAMERAS, description="The image topics of cameras that show one scene."
    )
    depths: list[str] = Field(
        [DEPTH],
        description="The topics of depth that is registered to the pictures, in the order of cameras.",
    )
    camera_infos: list[str] = Field(
        [INFO], description="Their CameraInfo topics, likewise. Unless set, also camera_info beside the image topic."
    )
    depth_scale: float | list[float] = Field(
        [], description="Metres in a unit of 16-bit depth: one number, or one for each of depths. Empty: millimetres."
    )
    level_frames: list[str] = Field(
        list(LEVEL_FRAMES),
        description="tf2 frames whose z axis is up. The first that is linked to a camera is used. Empty turns tf2 off.",
    )
    up: list[FiniteFloat] = Field(
        [], description="Where tf2 does not say: x, y, z of up in the optical frame, in the order of cameras."
    )
    frame_axes: Literal["auto", "optical", "body"] = Field(
        "auto",
        description="The axes of the pictures' frame_id. auto takes them for optical, unless tf2 shows a body's.",
    )
    given_objects: list[str] = Field(
        [], description="The topics on which your own detector sends objects, in the order of cameras."
    )
    given_names: list[str] = Field(
        [], max_length=MAX_NAMES, description="Names that only your detector looks for: absent unless it sends them."
    )
    given_min_score: float = Field(
        0.25, ge=0, allow_inf_nan=False, description="Your detector's objects count as certain from this score on."
    )
    given_classes: list[str] = Field(
        [], description="Your detector's class names, in order from 0, if it sends their numbers."
    )
    given_size: list[NonNegativeInt] = Field(
        [], description="The width and height of the picture that its Detection2D boxes are in. [0, 0] is the camera's."
    )
    given_fit: Literal["", "stretch", "letterbox", "crop"] = Field(
        "", description="How the camera's picture became that one, if their shapes differ: stretch, letterbox or crop."
    )
    image_transport: Literal["both", "raw", "compressed"] = Field(
        "both", description="Listen on image (raw), on image/compressed (compressed), or on both."
    )
    image_reliability: Literal["best_effort", "reliable"] = Field(
        "best_effort",
        description="best_effort hears every camera. reliable loses no frame, but needs a reliable publisher.",
    )
    image_decoder: Literal["builtin", "cv_bridge"] = Field(
        "builtin", description="What decodes raw images: builtin or cv_bridge."
    )
    max_frame_age: float = Field(2.0, gt=0, description="Seconds after which a frame is too old to answer from.")
    max_camera_skew: float = Field(
        0.5, gt=0, description="Seconds by which a camera's frame may be older than another's, and still be fused."
    )
    max_depth_skew: float = Field(
        MAX_SKEW, ge=0, description="Seconds by which the stamps of a picture and of its depth may differ."
    )
    default_timeout: float = Field(
        2.0, ge=0, le=MAX_WAIT, description="Seconds to wait for a usable frame when the request's timeout is zero."
    )
    use_arrival_time: bool = Field(
        False, description="Date frames by their arrival, not their stamps. For a camera whose clock is wrong."
    )
    watch: list[str] = Field([], max_length=MAX_QUERIES, description="Queries whose answers are published on ~/facts.")
    watch_period: float = Field(
        0.5, ge=0.01, le=MAX_WAIT, description="Seconds of rest between two readings of the watched facts."
    )
    watch_confirmations: int = Field(
        2, ge=1, le=100, description="Frames in a row that it takes to change a watched fact."
    )
    memory: float = Field(MEMORY, ge=0, description="Seconds for which ~/recall remembers a hidden object.")
    teaching: bool = Field(False, description="Let every caller save examples, adapt the model and restore it.")
    teaching_folder: str = Field(
        "", description="Where what is taught is kept. Empty: ~/.ros/phier/ and the node's name."
    )

    @field_validator("cameras", "level_frames", "given_names", "watch", mode="before")
    @classmethod
    def _as_ros_gives_lists(cls, value: object) -> object:
        """ROS 2 has no empty list of strings, so people write [""]."""
        listed = _listed(value)
        return [one for one in dict.fromkeys(listed) if one != ""] if isinstance(listed, list) else listed

    @field_validator("depths", "camera_infos", "given_objects", "given_classes", mode="before")
    @classmethod
    def _in_their_places(cls, value: object) -> object:
        """An empty name leaves a camera or a class out, and keeps the later ones in their places."""
        listed = _listed(value)
        return listed if not isinstance(listed, list) or any(one != "" for one in listed) else []

    @field_validator("up", "depth_scale", "given_size", mode="before")
    @classmethod
    def _as_ros_gives_numbers(cls, value: object) -> object:
        return [] if value is None else list(value) if isinstance(value, array.array) else value

    @field_validator("depth_scale")
    @classmethod
    def _are_units(cls, given: float | list[float]) -> float | list[float]:
        try:
            return list(map(read_depth_scale, given)) if isinstance(given, list) else read_depth_scale(given)
        except DepthError as error:
            raise ValueError(str(error)) from error

    @field_validator("watch")
    @classmethod
    def _parses(cls, queries: list[str]) -> list[str]:
        try:
            for query in queries:
                parse_query(query)
            check_size(queries)
        except (QueryError, InvalidRequestError) as error:
            raise ValueError(str(error)) from error
        return queries

    def topic_for(self, camera: int, parameter: Literal["depths", "camera_infos", "given_objects"]) -> str:
        """Empty if the camera at that place in `cameras` has none."""
        return "".join(getattr(self, parameter)[camera : camera + 1])

    def depth_scale_for(self, camera: int) -> float | None:
        """None past the end of a list."""
        return next(iter(self.depth_scale[camera:]), None) if isinstance(self.depth_scale, list) else self.depth_scale

    @model_validator(mode="after")
    def _check_given(self) -> NodeSettings:
        for name in ("given_objects", "depths", "camera_infos"):
            if len(getattr(self, name)) > len(self.cameras):
                raise ValueError(f"{name} has more topics than there are cameras. Give at most one for each")
        if isinstance(self.depth_scale, list) and 0 < len(self.depth_scale) != len(self.depths):
            raise ValueError(f"depth_scale has {len(self.depth_scale)} numbers. Give one, or a list as long as depths")
        if len(self.up) % 3 or len(self.up) > 3 * len(self.cameras):
            raise ValueError(f"up has {len(self.up)} numbers. Give three for each camera, such as [0.0, -1.0, 0.0]")
        if len(self.given_size) not in (0, 2) or self.given_size.count(0) == 1:
            raise ValueError(f"given_size is {self.given_size}. Give a width and a height, such as [640, 640]")
        if wrong := [name for name in self.given_names if not is_name(name)]:
            raise ValueError(f"given_names has {wrong[0]!r:.40}, which is not an object's name. Use plain words")
        return self


# Anyone on the network can set a parameter, so what decides the files that the node touches is fixed at its start.
FIXED = frozenset({"detector", "vlm", "vlm_url", "teaching", "teaching_folder"})
MODELS = {"model": MODEL_FILE, "attribute_model": ATTRIBUTES_FILE}  # which may later be set to a shipped name only
# The others apply at `configure`.
LIVE = frozenset(
    {"max_frame_age", "max_camera_skew", "max_depth_skew", "default_timeout", "use_arrival_time"}
    | {"watch", "watch_period", "watch_confirmations", "memory"}
)
# The promises rest on these, so a caller may tighten them, and loosen them only back to their value at the start.
CEILINGS = ("max_frame_age", "max_camera_skew", "max_depth_skew", "use_arrival_time", "watch_period", "memory")
FLOORS = ("watch_confirmations",)


def _loosened(first: NodeSettings, new: NodeSettings) -> str:
    """The reason to refuse `new`, if there is one."""
    for names, is_looser, side in ((CEILINGS, operator.gt, "higher"), (FLOORS, operator.lt, "lower")):
        for name in names:
            if is_looser(getattr(new, name), limit := getattr(first, name)):
                change = "cannot be turned on" if limit is False else f"can be set no {side} than {limit:g}"
                return f"{name} {change} while the node runs, since any caller could do so. Restart the node with it"
    return ""


class Parameters:
    """Declares the parameters, and refuses a wrong value both at start and later."""

    def __init__(
        self, node: Node, is_configured: Callable[[], bool], on_change: Callable[[NodeSettings, NodeSettings], None]
    ) -> None:
        self._is_configured, self._on_change = is_configured, on_change
        for name, field in NodeSettings.model_fields.items():
            descriptor = ParameterDescriptor(
                description=field.description,
                additional_constraints="" if name in LIVE | FIXED else "can be set only while the node is unconfigured",
                read_only=name in FIXED,
                dynamic_typing=isinstance(field.default, float | list),  # rclpy would refuse `1` for a double, and `[]`
            )
            try:
                node.declare_parameter(name, field.default, descriptor)
            except InvalidParameterTypeException as error:
                raise ConfigError(f"parameter {name} has the wrong type: {error}") from error
        values = {name: node.get_parameter(name).value for name in NodeSettings.model_fields}
        self._settings = self._first = validate(NodeSettings, values, "parameter", ConfigError)
        node.add_on_set_parameters_callback(self._apply)

    def read(self) -> NodeSettings:
        return self._settings

    def _apply(self, parameters: list[Parameter]) -> SetParametersResult:
        changes = {one.name: one.value for one in parameters if one.name in NodeSettings.model_fields}
        try:
            new = validate(NodeSettings, dict(self._settings) | changes, "parameter", ConfigError)
        except ConfigError as error:
            return SetParametersResult(successful=False, reason=str(error))
        if reason := _loosened(self._first, new):
            return SetParametersResult(successful=False, reason=reason)
        if self._is_configured() and (fixed := sorted(changes.keys() - LIVE)):
            reason = f"{fixed[0]} applies when the node is configured. Deactivate and clean up the node, then set it"
            return SetParametersResult(successful=False, reason=reason)
        for name in changes.keys() & MODELS:
            if changes[name] not in ("", getattr(self._first, name), *shipped_models(MODELS[name])):
                reason = f"{name} can be a folder only from the start. Give a shipped name, or restart the node with it"
                return SetParametersResult(successful=False, reason=reason)
        old, self._settings = self._settings, new
        self._on_change(old, new)
        return SetParametersResult(successful=True)
