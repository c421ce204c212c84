import pytest
from threadpoolctl import threadpool_limits


@pytest.fixture(autouse=True, scope="module")
def one_blas_thread():
    """The reference's small factorisations crawl when BLAS's threads share busy cores."""
    with threadpool_limits(1):
        yield
