"""Read, validate, build and freeze suites and their cases."""
