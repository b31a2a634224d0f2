"""Planning of the search, its blinding, its limits and its reach."""
