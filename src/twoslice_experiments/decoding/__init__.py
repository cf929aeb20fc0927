"""The second paper: trials, tables, figures and claims."""
