"""Builds the `phier` library, without ROS. The metadata is in pyproject.toml; colcon uses CMakeLists.txt."""

from setuptools import find_packages, setup

# models/ and config/ stay at the root, where ROS users look for them, and are installed under phier/shipped.
SHIPPED = {"phier.shipped.config": "config", "phier.shipped.models": "models"}

setup(
    packages=[*find_packages(include=["phier", "phier.*"]), *SHIPPED],
    package_dir=SHIPPED,
    package_data={"phier": ["py.typed"], **{package: ["*.*", "*/*.*"] for package in SHIPPED}},
    include_package_data=False,
)
