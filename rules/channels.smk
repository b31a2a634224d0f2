# Searches in several final states.
