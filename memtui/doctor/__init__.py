"""Checks that read the stores and return findings. A fix only stages edits in a plan: nothing here writes."""
