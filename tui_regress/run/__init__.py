"""Schedule calls, retry them, hold the spend cap and resume."""
