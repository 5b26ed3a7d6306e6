"""Materials, the object catalogue, users' meshes and the robot description."""
