"""The results' pictures and notebook summaries. A picture's module has a function `draw`."""
