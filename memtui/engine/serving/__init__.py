"""What agents are given, and what they may change."""
