"""The part of a dream that needs a model. The model points at numbered spans, and code moves the text."""
