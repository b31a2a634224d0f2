"""Importing a file of the config's `plugins`."""

from kitchensink._utils.plugin_import import import_plugin

__all__ = ["import_plugin"]
