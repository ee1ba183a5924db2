"""How often each memory was used, and which conversation wrote each version. Hooks import `log` alone."""
