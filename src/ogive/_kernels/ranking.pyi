from typing import Any

from numpy.typing import NDArray

def areas_under_roc(
    scores: NDArray[Any], order: NDArray[Any], is_event: NDArray[Any], weights: NDArray[Any]
) -> NDArray[Any]: ...
