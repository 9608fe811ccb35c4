#!/usr/bin/env bash
# Create .venv, with what the demo needs or, given `all`, with everything. A sourced ROS 2 is used if there is one, else
# the ROS wheels.
set -euo pipefail
cd "$(dirname "$0")/.."
python=${PYTHON:-python3}

if [ ! -x .venv/bin/pip ]; then
  if [ -n "${ROS_DISTRO:-}" ] && "$python" -c "import rclpy" 2>/dev/null; then
    "$python" -m venv --system-site-packages .venv
    # Recorded, so that scripts/env.sh sources the same ROS 2 later.
    "$python" -c "import ament_index_python as index; print(index.get_package_prefix('rclpy'))" > .venv/ros-prefix
  elif [ -n "${ROS_DISTRO:-}" ]; then
    echo "ROS 2 $ROS_DISTRO is sourced, but $python cannot import its rclpy. Try: make PYTHON=/usr/bin/python3" >&2
    exit 1
  else
    "$python" -m venv .venv
  fi
fi

extras=sim,planner,video,label
torch=(torch==2.13.0)
if [ "${1:-}" = all ]; then
  extras+=,train,py-trees,export,dev
  torch=(torch==2.14.1 torchvision==0.29.1)
fi

# PyPI's torch for x86-64 brings 4 GB of CUDA libraries. pip prefers the CPU build, if it can reach that one's index.
without_cuda() {
  if ! nvidia-smi >/dev/null 2>&1; then
    .venv/bin/pip install --no-deps --retries 0 --timeout 15 --extra-index-url https://download.pytorch.org/whl/cpu "$@"
  fi
}

if [ -f .venv/ros-prefix ]; then
  .venv/bin/pip install --upgrade pip "packaging>=24.2"  # Humble's are too old to build the package
  if ! .venv/bin/python scripts/keep.py | grep ^torch== >/dev/null; then without_cuda torch torchvision; fi
  # Without our pinned versions, and with the robot's own: pip stops rather than replace the torch that suits its GPU.
  .venv/bin/python scripts/keep.py > .venv/keep.txt
  # open_clip needs torchvision, and PyPI's fits only PyPI's torch.
  if [ "${1:-}" = all ] && { grep -q ^torchvision== .venv/keep.txt || ! grep -q ^torch== .venv/keep.txt; }; then
    extras+=,open-clip
  fi
  .venv/bin/pip install --editable ".[$extras]" --constraint .venv/keep.txt colcon-common-extensions
else
  if [ "${1:-}" = all ]; then extras+=,open-clip; fi
  # A torchvision that is there already needs the torch that it came with.
  if [ "${1:-}" = all ] || [ ! -f .venv/installed-all ]; then without_cuda "${torch[@]}"; fi
  wanted=(--editable ".[$extras]" --requirement scripts/ros-wheels.txt)
  if .venv/bin/python -c "import sys; sys.exit(sys.version_info < (3, 11))"; then
    wanted+=(--constraint scripts/constraints.txt)
  fi
  .venv/bin/pip install "${wanted[@]}"
  .venv/bin/python scripts/relocate_ros_wheels.py
fi
