"""The only writer: turning requests into plans, applying them, the journal and the trash."""
