"""Generators of tables and models, and what else several tests share."""
