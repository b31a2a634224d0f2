"""The transport of events along the mass spectrum, which the `transported` template uses."""
