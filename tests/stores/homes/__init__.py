"""One module per store, whose `prepare(home)` lays out that store's `Sample` for the contract tests."""
