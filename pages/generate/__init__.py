"""The sections of the Generate CF page."""
