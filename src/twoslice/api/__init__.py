"""The public functions: they check their input, take tables in, and give tables out."""
