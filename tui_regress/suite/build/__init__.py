"""Build a golden set: read logs, sample, scrub, write a suite and look it over."""
