"""Dream: consolidation that can be reviewed, applied and undone."""
