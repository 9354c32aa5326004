"""From factors and sizes to a table of trials, its terms and their true values."""
