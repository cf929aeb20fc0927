"""From a design to graphs and a fitted model: regressions, a class, and empty cells."""
