"""The most probable class sequence of a hybrid dynamic network. `methods` is the way in.

`evidence` has shape (steps, variables), with NaN where a cell is hidden. `shown` is false at the
steps of a gap in time. `bounds` cuts the steps into blocks: each one's first step, then the end.
"""
