"""The parts of the Inbox view."""
