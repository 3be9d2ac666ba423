"""The terminal app. It follows run files and never calls a model itself."""
