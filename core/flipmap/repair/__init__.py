"""From findings to training rows, the choice of those that help, and the proof on rows that took no part."""
