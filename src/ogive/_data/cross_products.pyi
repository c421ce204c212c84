from ogive._data.base import Data
from ogive._inputs.validation import Floats

def cross_products(data: Data, Y: Floats) -> tuple[Floats, Floats]: ...
