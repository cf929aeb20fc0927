"""Users' tables: the roles of their columns, their times, and their sequences of steps.

Start at `sequences.read_sequences`. `values` and `categories` then read the variables' cells.
"""
