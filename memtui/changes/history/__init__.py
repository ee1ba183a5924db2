"""Every version of every memory and index, whoever wrote it."""
