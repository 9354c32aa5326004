"""Deciding what a run has to do, and doing it in jobs. Only this package knows Snakemake."""
