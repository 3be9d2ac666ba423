"""The numbered tabs of the results screen."""
