"""From a user's data file to a fit or a study."""
