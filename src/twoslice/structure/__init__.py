"""Learning the graphs of a two-slice network from a table's correlations or its `Scorer`.

Wherever a function takes `past`, the first `past` columns lie in earlier steps (the papers' slice
t), and the rest in the step itself (slice t+1). Zero means no knowledge of time.
"""
