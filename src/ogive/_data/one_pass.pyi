from ogive._data.memory import InMemory
from ogive._inputs.validation import Floats

def cost_and_gradient(
    data: InMemory, theta: Floats, l1: float, l2: float, gradient: Floats
) -> tuple[int, float]: ...
def descend(theta: Floats, gradient: Floats, rate: float, l1: float) -> None: ...
