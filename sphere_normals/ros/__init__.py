"""A ROS 2 node. Only `node` imports ROS, which comes from the user's own installation."""
