"""`python -m sphere_normals.ros --ros-args ...`"""

from sphere_normals.ros.node import main

main()
