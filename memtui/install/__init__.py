"""What an agent's installer builds on: exact edits to other programs' settings."""
