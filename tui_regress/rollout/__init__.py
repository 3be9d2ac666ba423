"""Before and after the switch: pins, shadow traffic, canary and stages."""
