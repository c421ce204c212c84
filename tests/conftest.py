import pytest
import scipy.linalg  # noqa: F401  (loads SciPy's BLAS, so that the limit reaches it)
from threadpoolctl import threadpool_limits

pytest.register_assert_rewrite("hard_inputs.cases")


@pytest.fixture(autouse=True, scope="session")
def single_threaded_reference():
    """On a busy machine, BLAS threads make the reference solver a hundred times slower."""
    with threadpool_limits(1, user_api="blas"):
        yield
