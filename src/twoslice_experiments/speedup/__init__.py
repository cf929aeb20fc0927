"""How much quicker both papers' methods run on more threads, on any machine."""
