"""The terminal app.

Imports run one way: `base_app`, then `base` and `views`, then the main screen, then `app`, then the other screens.
Those, and the flows, are loaded by name when their key is first pressed.
"""
