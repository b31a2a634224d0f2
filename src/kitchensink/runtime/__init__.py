"""What a job does around its work, and the records that it keeps with the results."""
