"""One CALVIN desk in PyBullet: its bodies, and the means to pose and probe them. Lengths are in metres."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from phier.core.errors import DatasetError, MissingExtraError
from phier.core.yaml_text import load_yaml
from phier.sim.camera import Camera

COLOURS = ("red", "blue", "pink")
SIZES = ("small", "middle", "big")
TABLE_HEIGHT = 0.44  # the shelf has the same height
TABLE_BACK = 0.02  # y at which the work surface ends and the shelf begins
DRAWER_FLOOR = 0.341
DRAWER_RIM = 0.402
BLOCK_SIDE = 0.04  # height and width of every block; only the length differs
FINGERS = (9, 11)  # joints of panda_longer_finger.urdf
HAND_LINK = 8  # this link and all after it are the gripper
GRIP_LINK = 15  # the point between the finger tips
PARKED = (0.0, 0.0, -5.0)  # under the floor
CAMERA_FILE = "conf/cameras/cameras/static.yaml"
ROBOT_FILE = "data/franka_panda/panda_longer_finger.urdf"
FLOOR_FILE = "data/plane/plane.urdf"


def scene_file(scene: str) -> str:
    return f"conf/scene/calvin_scene_{scene}.yaml"


def check_assets(assets: Path, scenes: str) -> None:
    for name in (CAMERA_FILE, ROBOT_FILE, FLOOR_FILE, *map(scene_file, scenes)):
        if not (assets / name).is_file():
            raise DatasetError(f"{assets / name} is missing. --assets must be a clone of github.com/mees/calvin_env")


@dataclass(frozen=True)
class Support:
    """What lies straight below a block."""

    body: int
    link: int
    gap: float


class World:
    def __init__(self, assets: Path, scene: str) -> None:
        try:
            import pybullet
            from pybullet_utils.bullet_client import BulletClient
        except ImportError as error:
            raise MissingExtraError("pybullet", "sim") from error
        self.sim: Any = BulletClient(pybullet.DIRECT)
        try:
            self._load(assets, scene)
        except (pybullet.error, yaml.YAMLError, KeyError, TypeError) as error:
            raise DatasetError(
                f"cannot build scene {scene} from {assets} ({error!r}). Use a whole, unchanged clone of calvin_env"
            ) from error
        self.blocks: dict[str, int] = {}  # the bodies on show, by colour

    def _load(self, assets: Path, scene: str) -> None:
        sim = self.sim
        config = load_yaml(assets / scene_file(scene))
        camera = load_yaml(assets / CAMERA_FILE)
        eye, target, up = (np.array(camera[key]) for key in ("look_from", "look_at", "up_vector"))
        self.camera = Camera(eye, target, up, camera["fov"], (camera["width"], camera["height"]))

        def load(name: str) -> int:
            path = assets / "data" / name
            if not path.is_file():
                raise DatasetError(f"{path} is missing. Use a whole clone of calvin_env")
            return int(sim.loadURDF(str(path), globalScaling=config["global_scaling"]))

        desk = config["objects"]["fixed_objects"]["table"]
        self.floor = sim.loadURDF(str(assets / FLOOR_FILE))
        self.desk = load(desk["file"])
        self.robot = sim.loadURDF(str(assets / ROBOT_FILE), config["robot_base_position"], useFixedBase=True)
        self.robot_base = self.position(self.robot)  # of the centre of mass, which is what `move` takes
        self.home = np.array(config["robot_initial_joint_positions"])
        self.light_colours = {name: light["color"] for name, light in desk["lights"].items()}
        joints = [sim.getJointInfo(self.desk, index) for index in range(sim.getNumJoints(self.desk))]
        by_name = {joint[12].decode().removesuffix("_link"): joint[0] for joint in joints}
        renamed = {"slide": "slider", "light": "lightbulb", "plank": "shelf"}
        self.links: dict[str, int] = {renamed.get(name, name): index for name, index in by_name.items()}
        self._travel = {name: joints[index][9] for name, index in self.links.items()}
        self._bodies = {
            (colour, size): load(f"blocks/block_{colour}_{size}.urdf") for colour in COLOURS for size in SIZES
        }
        files = [block["file"] for block in config["objects"]["movable_objects"].values()]
        self.own_sizes: dict[str, str] = dict(Path(file).stem.split("_")[1:] for file in files)

    def choose_blocks(self, sizes: dict[str, str]) -> None:
        """Park every block, and select the one of each colour that is to be placed."""
        for body in self._bodies.values():
            self.move(body, PARKED)
        self.blocks = {colour: self._bodies[colour, size] for colour, size in sizes.items()}

    def move(self, body: int, position: Any, orientation: Any = (0, 0, 0, 1)) -> None:
        self.sim.resetBasePositionAndOrientation(body, list(position), list(orientation))

    def position(self, body: int) -> np.ndarray:
        return np.array(self.sim.getBasePositionAndOrientation(body)[0])

    def yaw(self, body: int) -> float:
        return float(self.sim.getEulerFromQuaternion(self.sim.getBasePositionAndOrientation(body)[1])[2])

    def bounds(self, part: str) -> np.ndarray:
        """(2, 3): the lowest and the highest corner of a part of the desk."""
        return np.array(self.sim.getAABB(self.desk, self.links[part]))

    def set_joint(self, part: str, fraction: float) -> None:
        self.sim.resetJointState(self.desk, self.links[part], fraction * self._travel[part])

    def joint(self, part: str) -> float:
        """Fraction of the travel: 0 is a closed drawer, or the slider on the right."""
        return float(self.sim.getJointState(self.desk, self.links[part])[0] / self._travel[part])

    def set_light(self, name: str, on: bool) -> None:
        colour = self.light_colours[name] if on else [1, 1, 1, 1]
        self.sim.changeVisualShape(self.desk, self.links[name], rgbaColor=colour)

    def light(self, name: str) -> bool:
        colour = next(shape[7] for shape in self.sim.getVisualShapeData(self.desk) if shape[1] == self.links[name])
        return bool(np.allclose(colour, self.light_colours[name]))

    def set_arm(self, angles: Any, opening: float) -> None:
        """Seven joint angles in radians, and how far each finger stands from the middle."""
        for joint, angle in enumerate(angles[:7]):
            self.sim.resetJointState(self.robot, joint, angle)
        for finger in FINGERS:
            self.sim.resetJointState(self.robot, finger, opening)

    def reach(self, target: np.ndarray, euler: list[float], start: np.ndarray, opening: float) -> bool:
        """Put the grip at `target` by inverse kinematics from the angles `start`; false if it cannot get there."""
        self.set_arm(start, opening)
        orientation = self.sim.getQuaternionFromEuler(euler)
        for _ in range(4):
            angles = self.sim.calculateInverseKinematics(
                self.robot, GRIP_LINK, target.tolist(), orientation, maxNumIterations=40
            )
            self.set_arm(angles, opening)
        return bool(np.linalg.norm(self.grip()[0] - target) < 0.004)

    def grip(self) -> tuple[np.ndarray, Any]:
        """Position and quaternion of the point between the finger tips."""
        state = self.sim.getLinkState(self.robot, GRIP_LINK, computeForwardKinematics=True)
        return np.array(state[4]), state[5]

    def collides(self, body: int, others: list[int], depth: float = 0.004) -> bool:
        """Whether `body` sinks into any of `others` by more than `depth`."""
        return any(
            point[8] < -depth
            for other in others
            if other != body
            for point in self.sim.getClosestPoints(body, other, 0)
        )

    def support(self, body: int) -> Support:
        """Cast a ray down from a block's centre; the gap is measured from its lowest corner."""
        centre = self.position(body)
        bottom = self.sim.getAABB(body)[0][2]
        hit = self.sim.rayTest(centre.tolist(), [*centre[:2], -1])[0]  # a ray ignores the box that it starts in
        return Support(hit[0], hit[1], bottom - hit[3][2])
