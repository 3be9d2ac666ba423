"""The run file: one versioned SQLite database for each run."""
