# Source this in bash, after `make install`, for a shell with the `phier` command, ROS 2 and the built package.
_phier_venv="$(cd "$(dirname "${BASH_SOURCE[0]:-$0}")/.." && pwd)/.venv"
if [ ! -f "$_phier_venv/bin/activate" ]; then
  echo "$_phier_venv is missing. Run: make install" >&2
  return 1
fi
case $- in *u*) _phier_nounset=-u ;; *) _phier_nounset=+u ;; esac
set +u  # ROS 2's scripts read unset variables

if [ ! -f "$_phier_venv/ros-prefix" ]; then
  export AMENT_PREFIX_PATH="$_phier_venv${AMENT_PREFIX_PATH:+:$AMENT_PREFIX_PATH}"
  export CMAKE_PREFIX_PATH="$_phier_venv${CMAKE_PREFIX_PATH:+:$CMAKE_PREFIX_PATH}"
elif [ -z "$ROS_DISTRO" ]; then
  . "$(cat "$_phier_venv/ros-prefix")/setup.bash"
fi
. "$_phier_venv/bin/activate"
if [ -f "$_phier_venv/workspace/install/local_setup.bash" ]; then
  . "$_phier_venv/workspace/install/local_setup.bash"
fi

set "$_phier_nounset"
unset _phier_venv _phier_nounset
