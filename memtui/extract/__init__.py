"""Learn lasting facts from conversations. A model suggests them, code checks them, and nothing here writes."""
