"""The ROS 2 side of phier. The interfaces are generated into phier_ros.msg and phier_ros.srv."""

from pkgutil import extend_path

# In a checkout, this folder hides the built package that holds the interfaces.
__path__ = extend_path(__path__, __name__)
