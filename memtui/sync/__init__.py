"""Exchange memory with other machines, through a git repository or an archive file."""
