"""One module per back end, named as in a spec. Its `connect()` returns the function that makes a call."""
