"""What counting reads and writes: results played back, tables, and the report."""
