"""Sanitising, formatting and diffing of untrusted text."""
