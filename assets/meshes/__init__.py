"""Users' meshes: read, mended and turned into solids and walls that can vibrate."""
