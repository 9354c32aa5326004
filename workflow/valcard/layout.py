"""What a results folder holds."""

FORMAT = 1
