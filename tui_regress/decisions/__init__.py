"""The append-only TOML log of decisions."""
