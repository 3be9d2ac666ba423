"""The shapes in which model calls are logged, each turned into an `Exchange`."""
