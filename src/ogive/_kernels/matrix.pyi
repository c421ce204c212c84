class Matrix:
    n_rows: int
    n_columns: int
    n_entries: int
    sparse: bool
