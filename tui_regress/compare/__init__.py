"""Pairing, statistics and the verdict. Nothing here does I/O."""
