"""The first paper's method: partition, estimation and fusion (PEF)."""
