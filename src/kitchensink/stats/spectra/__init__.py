"""The model of a mass spectrum, from which p-values, fitted peaks, limits and pseudo-data come."""
