"""Watch two arms of live traffic, and roll the candidate back on a breach."""
