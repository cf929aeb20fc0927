"""The two papers' experiments. The workflow calls them; they know nothing of Snakemake."""
