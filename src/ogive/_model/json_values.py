"""Python and NumPy values as strict JSON, exactly. docs/model-files.md describes the forms.

Every JSON object here has a "type". Decoding builds only the types named in this file, and the
caller's `records`: classes by name, each rebuilt by passing its fields to its constructor.
"""

import inspect
import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

Records = Mapping[str, type]

_NO_RECORDS: Records = {}
_DTYPE_NAME = re.compile(
    r"bool|u?int(8|16|32|64)|float(16|32|64)|str|bytes|object|(datetime|timedelta)64\[\w+\]"
)
# By dtype kind; the other kinds hold int.
_ITEM_TYPES: dict[str, set[type]] = {"b": {bool}, "f": {float, int}, "U": {str}, "S": {bytes}}
_MAX_ENTRIES = 2**31  # a short sparse file must not be able to ask for endless memory
_SPARSE_SHARE = 1 / 3  # of non-zeros, below which their places take less room than the zeros


def encode(value: Any, records: Records = _NO_RECORDS) -> Any:
    """Return JSON-ready data, or raise TypeError for what is not plain data."""
    if isinstance(value, np.generic) and value.dtype.kind in "biufUS":
        value = float(value) if isinstance(value, np.floating) else value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"type": "float", "value": repr(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, bytes):
        return {"type": "bytes", "value": value.hex()}
    if isinstance(value, list | range):
        return [encode(item, records) for item in value]
    if isinstance(value, tuple):
        return {"type": "tuple", "items": encode(list(value), records)}
    if isinstance(value, Mapping):
        return {"type": "dict", "items": encode([list(pair) for pair in value.items()], records)}
    if hasattr(value, "__array__") and not isinstance(value, np.generic):
        return _encode_array_like(value, records)
    name = type(value).__name__
    if type(value) is not records.get(name):
        raise TypeError(f"a value of type {name} is not plain data")
    fields = inspect.signature(type(value)).parameters
    encoded = {field: encode(getattr(value, field), records) for field in fields}
    return {"type": name, "fields": encoded}


def decode(data: Any, records: Records = _NO_RECORDS) -> Any:
    """Undo `encode`. Malformed data raises ValueError, TypeError or KeyError."""
    if isinstance(data, list):
        return [decode(item, records) for item in data]
    if not isinstance(data, dict):
        return data
    match data["type"]:
        case "float":
            return float(data["value"])
        case "bytes":
            return bytes.fromhex(data["value"])
        case "tuple":
            return tuple(decode(data["items"], records))
        case "dict":
            return dict(decode(data["items"], records))
        case "array":
            return _decode_array(data)
        case name if name in records:
            fields = {field: decode(item, records) for field, item in dict(data["fields"]).items()}
            return records[name](**fields)
    raise ValueError(f"it holds a value of the unknown type {data['type']!r}")


def _encode_array_like(value: Any, records: Records) -> Any:
    items = list(value.items()) if hasattr(value, "items") else []
    if any(isinstance(key, str) for key, _ in items):  # a Series that is matched by these names
        named = {key: np.asarray(item) if hasattr(item, "items") else item for key, item in items}
        return encode(named, records)
    array = np.asarray(value)
    if array.dtype == object and any(
        isinstance(item, list | tuple | np.ndarray) for item in array.flat
    ):
        return encode(array.tolist(), records)
    return _encode_array(array)


def _encode_array(array: np.ndarray) -> dict[str, Any]:
    kind, values = array.dtype.kind, array.ravel()
    dtype = {"U": "str", "T": "object", "S": "bytes"}.get(kind, array.dtype.name)
    if not _DTYPE_NAME.fullmatch(dtype):
        raise TypeError(f"an array of {dtype} is not plain data")
    data: dict[str, Any] = {"type": "array", "dtype": dtype, "shape": list(array.shape)}
    if kind == "f" and np.count_nonzero(values) < _SPARSE_SHARE * values.size:
        places = np.flatnonzero(values)
        data["indices"], values = places.tolist(), values[places]
    items = (values.astype(np.int64) if kind in "mM" else values).tolist()
    plain = kind in "biumMU" or (kind == "f" and np.isfinite(values).all())
    return data | {"values": items if plain else encode(items)}


def _decode_array(data: dict[str, Any]) -> np.ndarray:
    if not _DTYPE_NAME.fullmatch(data["dtype"]):
        raise ValueError(f"an array has the unknown dtype {data['dtype']!r}")
    dtype, shape = np.dtype(data["dtype"]), _typed(data["shape"], {int}, np.int64).tolist()
    items = decode(data["values"])
    allowed = {str, bytes, int, float, bool, type(None)} if dtype.kind == "O" else {int}
    values, size = _typed(items, _ITEM_TYPES.get(dtype.kind, allowed), dtype), math.prod(shape)
    if "indices" not in data:
        if len(values) != size:
            raise ValueError(f"an array of shape {shape} has {len(values)} values")
        return values.reshape(shape)
    places = _typed(data["indices"], {int}, np.int64)
    if size > _MAX_ENTRIES:
        raise ValueError(f"an array of shape {shape} is too large")
    if len(places) != len(values) or np.any(np.diff(places, prepend=-1, append=size) <= 0):
        raise ValueError("an array's indices must rise, stay inside it, and have one value each")
    array = np.zeros(size, values.dtype)
    array[places] = values
    return array.reshape(shape)


def _typed(items: Any, allowed: set[Any], dtype: Any) -> np.ndarray:
    # Left to itself, NumPy would turn null into NaN, "1" into 1, and 1.5 into 1.
    if not isinstance(items, list) or not set(map(type, items)) <= allowed:
        raise ValueError(f"an array of {np.dtype(dtype).name} holds something else")
    return np.array(items, dtype=dtype)
