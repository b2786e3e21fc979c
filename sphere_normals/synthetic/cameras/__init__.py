"""The simulators of viewpoints, lenses and depth sensors."""
