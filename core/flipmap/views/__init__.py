"""Charts, diffs and the report, usable in a notebook."""
