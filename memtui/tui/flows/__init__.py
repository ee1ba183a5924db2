"""What each key of the main screen does: ask, change, tell. A module loads when its key is first pressed."""
