"""Planning of the input files: their sources, columns, shards and normalisation."""
