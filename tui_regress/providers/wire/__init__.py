"""Read replies of the three model APIs, streamed or whole. No I/O and no SDK."""
