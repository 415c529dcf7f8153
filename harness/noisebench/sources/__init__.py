"""Users' code, as plugins and model files: its id, its snapshots, and running it."""
