"""One module for each kind of fault. Each yields findings, with their fixes."""
