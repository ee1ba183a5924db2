"""The part of a dream that asks a model, and checks what it answers."""
