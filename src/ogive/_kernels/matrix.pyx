"""The interface of a stored matrix: products with X − shift, a block of rows at a time."""

from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY

from ogive._runtime.vectors cimport clear


cdef class Matrix(Workspace):
    """X, read in place. `shift` is taken from each entry before it is multiplied."""

    cdef int set_shape(self, index n_rows, index n_columns, index n_entries) except -1:
        self.n_rows, self.n_columns, self.n_entries = n_rows, n_columns, n_entries
        self.epsilon = DBL_EPSILON
        self.reserve(&self.shift, n_columns)
        self.clear_shift()
        return 0

    cdef int centre(self, Loss loss) except -1 nogil:
        """Shift each column by the median of three rows that have weight.

        Any typical value keeps the digits of a column with a huge mean. This one needs no
        pass, ignores an outlier, and turns a constant column into exact zeros.
        """
        cdef index k
        cdef index[3] rows
        for k in range(3):
            rows[k] = loss.sample_row(0.11 + 0.37 * k)
        if self.shifted:
            self.clear_shift()
        self.shift_to_median(rows, loss.weights)
        return 0

    cdef void shift_to_median(self, const index* rows, const double* weights) noexcept nogil:
        """Fill in the zeroed `shift`, and set `shifted`. `weights` is NULL for ones."""

    cdef void clear_shift(self) noexcept nogil:
        clear(self.shift, self.n_columns)
        self.shifted = self.rounded = False

    cdef int round(self, index width, Team team) except -1 nogil:
        """Get ready for `rough` products with so many vectors. False if there can be none."""
        return False

    cdef index block_rows(self, index width) noexcept nogil:
        """How many rows stay in cache from one product to the next."""
        return self.n_rows

    cdef index scratch_size(self, index width) noexcept nogil:
        return 0

    cdef void load(self, Block* block) noexcept nogil:
        """Called before the products on a block. A product with `square` must come last."""

    cdef void multiply(
        self, Block* block, const double* W, double* out, bint square
    ) noexcept nogil:
        """out = X[block] @ W, or X[block]**2 @ W"""

    cdef void accumulate(
        self, Block* block, const double* R, double* out, bint square
    ) noexcept nogil:
        """out += X[block].T @ R, or X[block].T**2 @ R"""

    cdef void gather(self, Tile* tile, void* out) noexcept nogil:
        """Write the tile's features to the dense, row-major `out`."""

    cdef double pairs_per_row(self) noexcept nogil:
        """How many products `add_pairs` makes for a row; infinite if there is no such method."""
        return INFINITY

    cdef void add_pairs(self, Tile* tile, double* out, double* scratch) noexcept nogil:
        """Add tile.T @ tile from the stored entries, each pair to one of the two triangles."""

    cdef bint worth_copying(self, index n_columns) noexcept nogil:
        """Whether a copy of so many columns pays for itself and fits the memory budget."""
        return False

    cdef Matrix take_columns(self, const index* columns, index count, Team team):
        """A copy of X[:, columns], for increasing `columns`, with no shift."""
        raise NotImplementedError

    cdef tuple copy_by_columns(self, columns):
        """(X − shift)[:, columns] as CSC: float32 values, int32 rows or None if dense, starts."""
        raise NotImplementedError
