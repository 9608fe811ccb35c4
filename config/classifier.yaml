# An example of a parameter file, for a fast camera beside the node:
#   ros2 launch phier_ros classifier.launch.py params_file:=config/classifier.yaml
# docs/ros.md lists every parameter with its default.
/**:
  ros__parameters:
    image_transport: raw
    max_frame_age: 0.5
    default_timeout: 1.0
