"""Read tables and JSON as people save them, and write files atomically."""
