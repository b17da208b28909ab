"""Data maps (Swayamdipta et al. 2020): training dynamics, regions and neighbours."""
