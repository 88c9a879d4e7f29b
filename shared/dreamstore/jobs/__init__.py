"""Background work: stages, claims and the sweeper."""
