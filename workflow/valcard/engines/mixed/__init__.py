"""The mixed-model fitter: arrays in, arrays out. docs/methods-mixed.md derives what it computes."""
