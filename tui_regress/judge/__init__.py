"""Grade with a model, and measure that model against people's labels."""
