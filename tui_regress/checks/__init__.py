"""Grade one answer in code."""
