"""The base class and the field types of settings, which the library and the config share."""
