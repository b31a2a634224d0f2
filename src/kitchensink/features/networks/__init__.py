"""A user's own networks, whose outputs become tagger scores and embeddings of each jet."""
