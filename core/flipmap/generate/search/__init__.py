"""The parts of `search`: legal edits, proposals, a beam, and pruning."""
