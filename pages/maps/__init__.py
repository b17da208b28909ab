"""The parts of the Data Map and Neighbors pages."""
