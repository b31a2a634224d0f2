"""The config's models: the source of its defaults, bounds, JSON schema and key reference.

To add a key, add a field to its section's model, and run `python scripts/config_reference.py`.
"""
