"""What every component of one run shares: its options, its tasks and its ways to end."""
