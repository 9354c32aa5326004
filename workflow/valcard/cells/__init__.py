"""Computing, storing and collecting the cells of a study."""
