"""PC-Stable, the first paper's baseline and its learner within each cluster."""
