"""Turn one request into one timed, metered reply."""
