"""The first paper: instances, trials, tables, figure and claims."""
