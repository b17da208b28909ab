"""What a workspace keeps: the DuckDB database, the files beside it, and exports."""
