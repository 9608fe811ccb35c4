"""The ROS halves of the `phier` commands, each run as a process, since the library never imports ROS."""
