"""What is wrong with a model, and whether a new version is safe to ship."""
