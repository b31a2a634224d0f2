"""The search of several channels in the workflow."""
