"""A search index inside the process: a SQLite file that keeps the documents, and arrays that search them."""
