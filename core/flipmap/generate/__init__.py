"""The method interface and its implementations."""
