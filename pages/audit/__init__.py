"""The sections of the Audit page."""
