"""Background, resumable and distributed work."""
