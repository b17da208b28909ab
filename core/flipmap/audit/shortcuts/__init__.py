"""Word tests that slices use."""
