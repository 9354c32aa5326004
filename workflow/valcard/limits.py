"""The largest inputs accepted. Each is far above real use and is checked before any allocation."""

STUDY_BYTES = 1_000_000
STUDY_DEPTH = 20
STUDY_VALUES = 50_000
DESIGNS = 2_000
CELLS = 10_000_000
SUBJECTS = 100_000
ITEMS = 100_000
ROWS = 20_000_000
TERMS = 256
DATA_BYTES = 1_000_000_000
