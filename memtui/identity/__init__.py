"""Which memory is which: lasting ids, what we record by id, and keys that hold on any machine."""
