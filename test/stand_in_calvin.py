"""A desk, an arm and blocks made of boxes, laid out like a calvin_env clone, so that the tests need no assets."""

import numpy as np
import yaml

QUARTER = np.pi / 2
SCALE = 0.8  # at which CALVIN loads its desk and blocks
BLOCKS = {"red": "1 0 0", "blue": "0 0 1", "pink": "1 0 1"}
LENGTHS = {"small": 0.04, "middle": 0.056, "big": 0.08}
# A Panda's joints: kind, parent link, offset, roll and yaw.
ARM = [
    ("revolute", -1, (0, 0, 0.333), 0, 0),
    ("revolute", 0, (0, 0, 0), -QUARTER, 0),
    ("revolute", 1, (0, -0.316, 0), QUARTER, 0),
    ("revolute", 2, (0.0825, 0, 0), QUARTER, 0),
    ("revolute", 3, (-0.0825, 0.384, 0), -QUARTER, 0),
    ("revolute", 4, (0, 0, 0), QUARTER, 0),
    ("revolute", 5, (0.088, 0, 0), QUARTER, 0),
    ("fixed", 6, (0, 0, 0.107), 0, 0),
    ("fixed", 7, (0, 0, 0), 0, -QUARTER / 2),
    ("prismatic", 8, (0, 0.006, 0.06), 0, 0),
    ("fixed", 9, (0, 0, 0.066), 0, 0),
    ("prismatic", 8, (0, -0.006, 0.06), 0, 2 * QUARTER),
    ("fixed", 11, (0, 0, 0.066), 0, 0),
    ("fixed", 8, (0, 0, 0.105), 0, 0),
    ("fixed", 8, (0, 0, 0), 0, 0),
    ("fixed", 8, (0, 0, 0.14), 0, 0),
]
# The desk's parts: lowest corner, highest corner, and the joint's axis and travel.
PARTS = {
    "button": ((-0.15, -0.15, 0.44), (-0.09, -0.09, 0.48), "0 0 -1", 0.02),
    "switch": ((0.25, 0.0, 0.49), (0.35, 0.04, 0.52), "0 0 1", 0.08),
    "slide": ((-0.1, 0.01, 0.45), (0.18, 0.02, 0.62), "-1 0 0", 0.28),
    "drawer": ((-0.04, -0.26, 0.33), (0.4, 0.06, 0.341), "0 -1 0", 0.22),
    "led": ((-0.2, 0.1, 0.62), (-0.04, 0.15, 0.64), "0 0 1", 0),
    "light": ((0.27, 0.1, 0.6), (0.33, 0.16, 0.66), "0 0 1", 0),
    "plank": ((-0.36, 0.02, 0.42), (0.16, 0.16, 0.44), "0 0 1", 0),
}


def words(values):
    return " ".join(map(str, values))


def link(name, low=None, high=None, colour="0.6 0.5 0.4", scale=1):
    inertia = '<inertial><mass value="1"/><inertia ixx="1" ixy="0" ixz="0" iyy="1" iyz="0" izz="1"/></inertial>'
    if low is None:
        return f'<link name="{name}">{inertia}</link>'
    low, high = np.array(low) / scale, np.array(high) / scale
    shape = f'<origin xyz="{words((low + high) / 2)}"/><geometry><box size="{words(high - low)}"/></geometry>'
    paint = f'<material name="{name}"><color rgba="{colour} 1"/></material>'
    return f'<link name="{name}">{inertia}<visual>{shape}{paint}</visual><collision>{shape}</collision></link>'


def joint(kind, parent, child, axis, travel, offset=(0, 0, 0), turn=(0, 0, 0)):
    return (
        f'<joint name="to_{child}" type="{kind}"><parent link="{parent}"/><child link="{child}"/><axis xyz="{axis}"/>'
        f'<origin xyz="{words(offset)}" rpy="{words(turn)}"/><limit lower="0" upper="{travel}"/></joint>'
    )


def write_assets(root):
    def write(name, text):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)

    def urdf(name, *parts):
        write(f"data/{name}", f'<robot name="stand_in">{"".join(parts)}</robot>')

    urdf("plane/plane.urdf", link("floor", (-5, -5, -0.1), (5, 5, 0), "1 1 1"))
    for colour, paint in BLOCKS.items():
        for size, length in LENGTHS.items():
            corner = np.array([length, 0.04, 0.04]) / 2
            urdf(f"blocks/block_{colour}_{size}.urdf", link("block", -corner, corner, paint, SCALE))
    desk = [link("base", (-0.44, -0.18, 0.41), (0.44, 0.02, 0.44), scale=SCALE)]
    for name, (low, high, axis, travel) in PARTS.items():
        kind = "prismatic" if travel else "fixed"
        desk += [
            link(f"{name}_link", low, high, scale=SCALE),
            joint(kind, "base", f"{name}_link", axis, travel / SCALE),
        ]
    urdf("desk.urdf", *desk)
    arm = [link("link-1")]
    for index, (kind, parent, offset, roll, yaw) in enumerate(ARM):
        corner = np.array({8: (0.02, 0.06, 0.02), 10: (0.008, 0.005, 0.03), 12: (0.008, 0.005, 0.03)}.get(index, 0))
        arm.append(link(f"link{index}", -corner, corner, "0.9 0.9 0.9") if corner.any() else link(f"link{index}"))
        axis = "0 1 0" if kind == "prismatic" else "0 0 1"
        arm.append(joint(kind, f"link{parent}", f"link{index}", axis, 0.04, offset, (roll, 0, yaw)))
    urdf("franka_panda/panda_longer_finger.urdf", *arm)

    lights = {"lightbulb": {"color": [1, 1, 0, 1]}, "led": {"color": [0, 1, 0, 1]}}
    scene = {
        "global_scaling": SCALE,
        "robot_base_position": [-0.34, -0.46, 0.24],
        "robot_initial_joint_positions": [-1.22, 1.04, 2.12, -2.34, -0.87, 1.64, 0.55],
        "objects": {
            "fixed_objects": {"table": {"file": "desk.urdf", "lights": lights}},
            "movable_objects": {colour: {"file": f"blocks/block_{colour}_middle.urdf"} for colour in BLOCKS},
        },
    }
    for letter in "ABCD":
        write(f"conf/scene/calvin_scene_{letter}.yaml", yaml.safe_dump(scene))
    camera = {"look_from": [2.9, -2.2, 2.6], "look_at": [0, 0, 0.4], "up_vector": [0, 0, 1]}
    write("conf/cameras/cameras/static.yaml", yaml.safe_dump(camera | {"fov": 10, "width": 200, "height": 200}))
    return root
