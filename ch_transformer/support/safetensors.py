"""The safetensors format, in which GPT-2's weights are published. It holds numbers and no code.

8 bytes     the header's length, little-endian
header      JSON: {name: {"dtype": "F32", "shape": [...], "data_offsets": [begin, end]}}
data        each tensor's bytes, one after another
"""

import json
import math
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from common.core.arrays import Array
from common.output.storage import atomic_write

MAX_HEADER = 1 << 24  # bytes; the largest GPT-2 needs 60,000
# NumPy has no bfloat16, which is the upper half of a float32. Masks come as bytes.
DTYPES = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "BF16": "<u2", "U8": "u1", "BOOL": "?"}


class Safetensors:
    """A file whose header has been checked against its size."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        try:
            self._read_header()
        except (KeyError, TypeError, AttributeError, ValueError, RecursionError):
            raise ValueError(
                f"{path} is not a safetensors file, or its header is damaged"
            ) from None
        end = 0
        for name, (begin, stop) in sorted(self.offsets.items(), key=lambda item: item[1]):
            if self.kinds[name] not in DTYPES:
                raise ValueError(f"{path}: {name} is {self.kinds[name]}, and not floating point")
            size = math.prod(self.shapes[name]) * np.dtype(DTYPES[self.kinds[name]]).itemsize
            if (begin, stop) != (end, end + size):
                raise ValueError(f"{path} is damaged: the bytes of {name} do not fit its shape")
            end = stop
        if (found := self.path.stat().st_size) != self.start + end:
            raise ValueError(
                f"{path} is cut short or damaged: it has {found:,} bytes, and its header "
                f"describes {self.start + end:,}"
            )

    def read(self, name: str, rows: slice = slice(None)) -> Array:
        """A tensor, or a run of its rows."""
        kind, (count, *rest), (begin, _) = self.kinds[name], self.shapes[name], self.offsets[name]
        first, last, _ = rows.indices(count)
        dtype, width = np.dtype(DTYPES[kind]), math.prod(rest)
        offset = self.start + begin + first * width * dtype.itemsize
        values = np.fromfile(self.path, dtype, (last - first) * width, offset=offset)
        if kind == "BF16":
            values = (values.astype(np.uint32) << 16).view(np.float32)
        return values.reshape(-1, *rest)

    def _read_header(self) -> None:
        with open(self.path, "rb") as file:
            length = int.from_bytes(file.read(8), "little")
            header = json.loads(file.read(length if length <= MAX_HEADER else 0))
        header.pop("__metadata__", None)
        self.start = 8 + length
        self.kinds = {name: str(entry["dtype"]) for name, entry in header.items()}
        self.shapes = {name: _counts(entry["shape"]) for name, entry in header.items()}
        self.offsets = {name: _counts(entry["data_offsets"], 2) for name, entry in header.items()}


def write_safetensors(path: str | Path, tensors: Mapping[str, Array]) -> None:
    """Write the tensors as float32."""
    header: dict[str, dict[str, object]] = {"__metadata__": {"format": "pt"}}
    end = 0
    for name, tensor in tensors.items():
        begin, end = end, end + 4 * tensor.size
        header[name] = {"dtype": "F32", "shape": tensor.shape, "data_offsets": [begin, end]}
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)  # the data starts at a multiple of 8
    with atomic_write(path) as file:
        file.write(len(text).to_bytes(8, "little") + text)
        for tensor in tensors.values():
            file.write(np.ascontiguousarray(tensor, "<f4").data)


def _counts(values: list[int], length: int | None = None) -> tuple[int, ...]:
    if length not in (None, len(values)) or not all(type(n) is int and n >= 0 for n in values):
        raise ValueError(values)
    return tuple(values)
