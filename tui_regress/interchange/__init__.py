"""Other tools' results and suites."""
