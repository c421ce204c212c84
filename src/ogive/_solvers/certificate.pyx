"""The proof: an upper bound on P − P* from a dual-feasible point. Nothing else says "converged".

With weights s that sum to 1, fitted means μ, any other means q, slopes z = Xᵀs(y − q), and h the
penalty with its bounds,

    P − P* ≤ Σ sᵢ·KL(qᵢ‖μᵢ) + Σⱼ [hⱼ(wⱼ) + hⱼ*(zⱼ) − zⱼ·wⱼ]

The second sum is the slopes' price. It is infinite unless the slope of every free coordinate,
such as the intercept, is zero. So take q = μ + V·X·d, for the rows' Hessians V and a Newton step d
that conjugate gradients refine until the price is low. If no probability falls by more than a
share ρ < 1, the first sum is at most (1 + ρ)/2·dᵀXᵀVXd. That holds for any d, so a poor Hessian or
a sample of rows can make the bound loose, and never false.
"""

from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, fabs, sqrt
from libc.string cimport memset

from ogive._data.base cimport step_curvature
from ogive._kernels.loss cimport Curvature
from ogive._runtime cimport blas
from ogive._runtime.long_vectors cimport assign, combine, dot, over, weighted_squares
from ogive._runtime.vectors cimport clear, clip, copy
from ogive._solvers.gauge cimport complete_features, hold_one_class, remove_gauge, share_roundings

cdef enum:
    MAX_ROUNDS = 6  # of correcting the face and then the free coordinates

cdef double SCORE_ROUNDING = 4.0 * DBL_EPSILON  # of the terms that a score adds up
cdef double SLOPE_ROUNDING = 32.0 * DBL_EPSILON  # of the terms that a slope adds up
cdef double SUM_ROUNDING = 1e-14  # of the objective
cdef double LARGEST_FLOOR = 1e-6  # of the loss at zero; with more rounding, scores mean nothing
cdef double LARGEST_FALL = 0.9  # 1 would do, but separated rows fall by just that, less rounding
cdef double NEGLIGIBLE_PROBABILITY = 1e-16  # times the loss; q leaves a smaller one as it is
cdef double SMALL_PROBABILITY = 1e-6  # the same, at a second try
cdef double TRUSTED_DRIFT = 8.0  # an older diagonal may overstate the rounding 50 times or more
cdef double LARGEST_MARGIN = 1e-2  # of an L1 strength; aiming further inside would cost more

cdef struct Priced:
    double l2
    const double* weights
    const double* slopes
    const double* roundings
    const char* skipped


cdef double rounding_floor(Data data, Point* point, const double* diagonal) noexcept nogil:
    """How far rounding the scores and the coefficients can move the objective."""
    cdef index i, width = data.n_outputs, n_features = data.n_selected_features
    cdef double shifted = fabs(data.baseline), squares = 2.0 * data.null_loss * data.quadratic
    squares += weighted_squares(data.team, diagonal, point.coef, data.size)
    for i in range(n_features if width == 1 or not data.sparse else 0):
        shifted += fabs(data.shift[<int> data.coordinate(i) // <int> width] * point.coef[i]) / width
    cdef double scores = SCORE_ROUNDING * sqrt(squares), intercept = DBL_EPSILON * shifted
    return (
        SUM_ROUNDING * point.objective + scores * (scores + sqrt(2.0 * point.loss / data.n_rows))
        + (intercept * intercept * diagonal[n_features] if data.intercept else 0.0)
    )


cdef inline double coordinate_price(Penalty penalty, index i, double w, double g) noexcept nogil:
    """The most that moving w alone could gain, if the loss kept its slope."""
    # It is h(w) + h*(z) − z·w, for g = l2·w − z.
    cdef double u, l1 = penalty.l1_at(i), l2 = penalty.l2_at(i)
    if l2 > 0.0:
        u = penalty.prox(i, w - g / l2, 1.0 / l2)
    elif fabs(g) <= l1:
        u = penalty.feasible(i, 0.0)
    else:
        u = penalty.upper_at(i) if g < 0.0 else penalty.lower_at(i)
    cdef double gain = (w - u) * (g + 0.5 * l2 * (u - w)) + l1 * (fabs(w) - fabs(u))
    return max(gain, 0.0) if gain < INFINITY else INFINITY


cdef double smooth_price(void* context, index first, index last) noexcept nogil:
    cdef Priced of = (<Priced*> context)[0]
    cdef double g, total = 0.0
    cdef index i
    for i in range(first, last):
        g = fabs(of.slopes[i]) - (0.0 if of.roundings == NULL else of.roundings[i])
        if not (g <= 0.0 or of.skipped != NULL and of.skipped[i]):
            total += g * (g / (of.l2 * of.weights[i]))
    return 0.5 * total


cdef double price(
    Penalty penalty, Point* point, const double* slopes, const double* roundings,
    const char* skipped, index count,
) noexcept nogil:
    """Of the first `count` slopes, which include the L2 term. Each may move by its rounding.

    A slope past its L1 strength is mended by moving q a share t of the way to y, where all
    slopes are zero. That adds at most t × the loss, since KL is convex.
    """
    cdef index i, sweep
    cdef double g, w, cost, needed, total = 0.0, t = 0.0, applied = 0.0
    cdef Priced priced = Priced(penalty.l2, penalty.l2_weights, slopes, roundings, skipped)
    if penalty.smooth:
        total = over(penalty.team, smooth_price, &priced, count, 1)
    for sweep in range(0 if penalty.smooth else 2):
        total = applied * point.loss
        for i in range(count):
            if skipped != NULL and skipped[i]:
                continue
            g, w = slopes[i], point.coef[i]
            g -= applied * (g - penalty.l2_at(i) * w)
            cost = penalty.slope(i, w, g)
            if roundings != NULL:
                g -= clip(cost, -roundings[i], roundings[i])
            if fabs(cost) <= (0.0 if roundings == NULL else roundings[i]):
                continue
            cost = coordinate_price(penalty, i, w, g)
            if not sweep and penalty.l2_at(i) == 0.0 and fabs(g) > penalty.l1_at(i) > 0.0:
                needed = 1.0 - penalty.l1_at(i) / fabs(g) + 4.0 * DBL_EPSILON
                t = max(t, needed) if needed * point.loss < cost else t
            total += cost
        if t == 0.0:
            break
        applied = min(t, 1.0)
    return total if total < INFINITY else INFINITY


cdef class Certificate(Workspace):
    """After `prove`, `gap` is a bound for the data's present selection."""

    def __init__(self, Data data, Penalty penalty):
        self.data, self.penalty = data, penalty
        self.correction = ConjugateGradients(data, penalty)
        self.intercepts = ConjugateGradients(data, penalty)

    cdef int prove(self, Point* point, Hessian hessian, Effort effort) except -1 nogil:
        """Whether P − P* is at most the target or the rounding floor, at the point evaluated
        last. Unless `hessian` is ready, only the intercepts are corrected."""
        self.point, self.effort = point, effort
        self.gap, self.decrease = point.objective, 0.0  # from q = y
        self.corrected = self.infeasible = False
        self.reserve(&self.slopes, 2 * self.data.size)
        self.roundings = self.slopes + self.data.size
        self.cutoff = NEGLIGIBLE_PROBABILITY * point.loss
        self.use_proof_curvature(True)
        cdef bint borrows = hessian.ready and hessian.drift < TRUSTED_DRIFT
        self.measure_rounding(hessian.diagonal if borrows else NULL)
        self.floor = rounding_floor(self.data, point, self.diagonal)
        cdef double most = LARGEST_FLOOR * (self.data.null_loss + self.data.baseline**2)
        self.effort.target = max(effort.target, 2.0 * min(self.floor, most))
        self.effort.target -= self.floor + self.data.noise
        cdef bint searches = self.gap > self.effort.target
        if searches:
            self.search(hessian)
        if searches and borrows and not self.data.quadratic and self.gap <= self.effort.target:
            self.confirm(hessian)
        if effort.is_retry and self.gap > self.effort.target:
            self.search_again(hessian, effort.n_products)
        self.use_proof_curvature(False)
        cdef bint proved = self.gap <= self.effort.target
        self.gap = min(self.gap + self.floor + self.data.noise, point.objective)
        return proved

    cdef int full_slopes(self, double* out) except -1 nogil:
        """−z of the last proof, for all coordinates. It also holds for the whole problem if no
        coordinate outside the selection has a slope past its L1 strength."""
        self.use_proof_curvature(True)
        self.data.full_gradient(
            self.point.coef, self.correction.solution if self.corrected else NULL, out
        )
        self.use_proof_curvature(False)
        return 0

    cdef void use_proof_curvature(self, bint wanted) noexcept nogil:
        """The bound on KL needs a V that is nowhere above the true one, so no floor."""
        self.data.curvature = step_curvature()
        if wanted:
            self.data.curvature = Curvature(0.0, self.cutoff, False, 0.0)
            self.effort.stride = self.data.sample(self.effort.stride)
        else:
            self.data.sample(1)

    cdef int measure_rounding(self, const double* diagonal) except -1 nogil:
        """A slope this small is cancelled by a change in q that is itself only rounding."""
        cdef index i
        cdef double residual = SLOPE_ROUNDING * sqrt(2.0 * self.point.objective)
        self.diagonal = diagonal
        if diagonal == NULL:
            self.reserve(&self.own_diagonal, self.data.size)
            self.data.diagonal(self.slopes, self.own_diagonal)
            self.diagonal = self.own_diagonal
        for i in range(self.data.size):
            self.roundings[i] = residual * sqrt(self.diagonal[i])
        share_roundings(self.data, self.roundings)
        return 0

    cdef int confirm(self, Hessian hessian) except -1 nogil:
        """The steps' diagonal counts rows below the cutoff, where a gross outlier can inflate it.
        So a bound that rests on a column's rounding is found again with the proof's own."""
        assign(self.data.team, self.roundings, NULL, self.data.n_selected_features)
        self.gap = min(self.bound(NULL, self.data.size), self.point.objective)
        if self.gap > self.effort.target:
            self.measure_rounding(NULL)
            self.judge(NULL)
        return self.search(hessian) if self.gap > self.effort.target else 0

    cdef int search_again(self, Hessian hessian, index n_products) except -1 nogil:
        """With another cutoff. A gross outlier can hold its coefficient back with a probability
        below it, and a row just above it can be asked to fall to zero for no gain."""
        cdef bint is_held_back = self.decrease > self.effort.target
        if self.effort.stride > 1 or self.data.quadratic or not (
            hessian.ready and (is_held_back or self.infeasible)
        ):
            return 0
        self.measure_rounding(NULL)
        self.cutoff = 0.0 if is_held_back else SMALL_PROBABILITY * self.point.loss
        self.corrected, self.effort.n_products = False, n_products
        self.use_proof_curvature(True)
        return self.search(hessian)

    cdef int search(self, Hessian hessian) except -1 nogil:
        """Correct only the intercepts and the heavy columns while the others are cheap."""
        cdef const char* heavy = hessian.heavy if hessian.ready else NULL
        cdef index turn
        self.correction.reset(0)
        self.reserve_bytes(<void**> &self.face, 3 * self.data.size)
        self.ignored, self.admits = self.face + 2 * self.data.size, False
        self.sides = <signed char*> self.face + self.data.size
        memset(self.sides, 0, self.data.size)
        cdef bint others_are_cheap = self.judge(heavy) or not (hessian.ready and hessian.is_matrix)
        for turn in range(2 * MAX_ROUNDS):
            if self.is_over() or not (others_are_cheap or hessian.ready):
                break
            if others_are_cheap and (heavy == NULL or turn < 2 and self.is_cheap(NULL)):
                self.correct_intercepts()
            else:
                self.correct(hessian, heavy if others_are_cheap else NULL)
            others_are_cheap = self.judge(heavy)
        self.decrease = self.correction.decrease
        return 0

    cdef double divergence(self) noexcept nogil:
        """The bound on Σ s·KL(q‖μ). A sampled row's change is `stride` times as large."""
        if not self.corrected:
            return 0.0
        self.infeasible = not self.correction.fall <= LARGEST_FALL
        cdef double squares = dot(
            self.data.team, self.correction.solution, self.correction.image, self.data.size
        )
        if self.infeasible or not fabs(squares) < INFINITY:
            return INFINITY
        return 0.5 * (1.0 + self.correction.fall) * self.effort.stride * fabs(squares)

    cdef double bound(self, const char* skipped, index count) noexcept nogil:
        """From the present q, but for the price of those `skipped` and those after `count`."""
        return self.divergence() + price(
            self.penalty, self.point, self.slopes, self.roundings, skipped, count
        )

    cdef bint is_cheap(self, const char* skipped) noexcept nogil:
        """Whether the present q meets the target, but for the intercepts and those `skipped`."""
        combine(
            self.data.team, self.slopes, self.point.gradient, 1.0, self.correction.image,
            self.data.size,
        )
        remove_gauge(self.data, self.penalty, self.slopes)  # all rounding, since rows add up to 0
        return self.bound(skipped, self.data.n_selected_features) <= self.effort.target

    cdef bint judge(self, const char* heavy) noexcept nogil:
        """`is_cheap`. If so, also lower `gap` to the whole bound from the present q."""
        if not self.is_cheap(heavy):
            return False
        self.gap = min(self.gap, self.bound(NULL, self.data.size))
        return True

    cdef bint is_over(self) noexcept nogil:
        """The divergence only grows as d is refined."""
        return self.gap <= self.effort.target or self.effort.n_products <= 0 or (
            self.divergence() > self.effort.target
        )

    cdef int correct_intercepts(self) except -1 nogil:
        """Find their step without X, and then its effect on all slopes in one product."""
        cdef index i, _, first = self.data.n_selected_features, size = self.data.size
        cdef double* direction = self.correction.search
        cdef double* product = self.correction.product
        self.intercepts.reset(first)
        for i in range(first, size):
            self.intercepts.residual[i] = self.intercepts.solution[i] = -self.slopes[i]
        if self.intercepts.is_within(self.roundings):
            return 0
        if size - first > 1:
            clear(self.intercepts.solution + first, size - first)
            self.intercepts.start_on_intercepts(self.diagonal)
            for _ in range(10 + 2 * (size - first)):
                if not self.intercepts.advance() or self.intercepts.is_within(self.roundings):
                    break
                self.intercepts.turn()
        assign(self.data.team, direction, NULL, first)
        copy(direction + first, self.intercepts.solution + first, size - first)
        self.data.hessian_product(direction, product)
        self.effort.n_products -= 1
        cdef double length = -blas.dot(direction + first, self.slopes + first, size - first)
        length /= blas.dot(direction + first, product + first, size - first)
        if 0.0 < length < INFINITY:
            self.correction.add(self.correction.solution, length, direction)
            self.correction.add(self.correction.image, length, product)
            self.correction.fall += length * self.data.fall
            self.corrected = True
        return 0

    cdef int correct(self, Hessian hessian, const char* only) except -1 nogil:
        """Refine d on the face, until its slopes are cheap, or until `only` these are exact."""
        cdef index i
        cdef bint may_stop_early = not self.corrected
        self.aim(only)
        if only != NULL:
            complete_features(self.data, self.penalty, self.face)
        hold_one_class(self.data, self.penalty, self.point.coef, self.diagonal, self.face)
        for i in range(self.data.size):
            self.ignored[i] = not self.face[i] or hessian.heavy != NULL and hessian.heavy[i]
        self.correction.start(hessian, self.face)
        self.admits = True
        while not self.correction.is_within(self.roundings) and self.correction.advance():
            self.corrected, self.effort.n_products = True, self.effort.n_products - 1
            if self.is_cheap(self.ignored if only == NULL else NULL) and (
                only == NULL or self.penalty.l2 > 0.0 and may_stop_early
            ) or self.is_over():
                break
            self.correction.turn()
        return 0

    cdef void aim(self, const char* only) noexcept nogil:
        """Set the face and its residual. A coordinate on a kink joins if its slope is still too
        steep once the others have been corrected.

        An L1 slope aims a little inside its strength, at a price of a quarter of the target, so
        that an error within that margin costs nothing more.
        """
        cdef index i
        cdef double w, violation, l1_term = self.penalty.l1_term(self.point.coef)
        cdef double margin = 0.0
        if self.penalty.l2 == 0.0 and l1_term > 0.0:
            margin = min(0.25 * self.effort.target / l1_term, LARGEST_MARGIN)
        for i in range(self.data.size):
            w, self.face[i] = self.point.coef[i], only == NULL or only[i]
            if not self.penalty.on_kink(i, w):
                self.sides[i] = 1 if w > 0.0 else -1
            elif not self.sides[i]:
                violation = self.penalty.slope(i, w, self.slopes[i])
                if self.admits and fabs(violation) > self.roundings[i]:
                    self.sides[i] = 1 if (w or -violation) > 0.0 else -1
                self.face[i] &= self.sides[i] != 0
            self.correction.residual[i] = -(
                self.slopes[i] + (1.0 - margin) * self.penalty.l1_at(i) * self.sides[i]
            )
