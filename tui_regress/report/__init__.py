"""One comparison, rendered for terminals, people and programs."""
