"""The ways from one screen to another. Each imports its screen on first use."""
