"""Fitting machinery that knows nothing of studies: arrays in, arrays out."""
