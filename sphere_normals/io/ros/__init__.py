"""ROS recordings, read from their start and without their index, which a recording that was cut lacks."""
