"""Curves in a tenth of their room or less, for a model that would otherwise be as large as its campaign."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from funcclust.arrays import Array, Floats, check_memory
from funcclust.curves.precision import white_noise

PACKED_FROM = 32 << 20  # A model keeps up to this many bytes of curves exactly.
_GAP = 65535
_FEWEST_STEPS = 256  # A curve keeps this many steps over its range, however noisy it seems.
_STEPS_IN_NOISE = 4  # Rounding then adds at most 0.5% to the variance of the noise.


@dataclass(frozen=True, eq=False)
class PackedRows:
    """Stands in for an array of flat curves, and unpacks the rows that are asked for."""

    rows: Array  # The bytes of each curve.
    curve_shape: tuple[int, int]

    @classmethod
    def of(cls, values: Iterable[Floats], curve_shape: tuple[int, int]) -> "PackedRows":
        if isinstance(values, PackedRows):
            return values
        return cls(np.array([_packed(row.reshape(curve_shape)) for row in values], object), curve_shape)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.curve_shape[0] * self.curve_shape[1]

    def __getitem__(self, rows: Any) -> Floats:
        if isinstance(rows, tuple):
            return np.asarray(self)[rows]
        chosen = np.array(self.rows[rows], object)
        check_memory(8 * chosen.size * self.shape[1], f"Unpacking {chosen.size:,} curves")
        values = np.empty((chosen.size, *self.curve_shape))
        for curve, content in zip(values, chosen.flat, strict=True):
            _unpack(content, curve)
        return values.reshape(*chosen.shape, self.shape[1])

    def __array__(self, dtype: Any = None, copy: Any = None) -> Floats:
        return self[:]

    def reshape(self, *shape: Any) -> Floats:
        return self[:].reshape(*shape)

    def copy(self) -> Floats:
        return self[:]


def joined(parts: list[Any]) -> Any:
    """Concatenate flat curves. They stay packed if all of them are."""
    if all(isinstance(part, PackedRows) for part in parts):
        return replace(parts[0], rows=np.concatenate([part.rows for part in parts]))
    return np.concatenate(parts)


def _packed(curve: Floats) -> bytes:
    """Round each variable to a step of its own, and compress the second differences, which are small."""
    import pyarrow as pa

    low = np.nan_to_num(np.fmin.reduce(curve, axis=1).astype(float))
    extent = np.nan_to_num(np.fmax.reduce(curve, axis=1) - low)
    step = np.clip(white_noise(curve) / _STEPS_IN_NOISE, 2 * extent / (_GAP - 1), extent / _FEWEST_STEPS)
    step = np.ldexp(0.5, np.frexp(step)[1])  # A power of two keeps counts and states exact.
    codes = np.fmin(np.rint((curve - low[:, None]) / step[:, None]), _GAP).astype(np.uint16)
    for _ in range(2):
        codes[:, 1:] -= codes[:, :-1]
    # With this offset, small changes of either sign have the same high byte.
    planes = (codes + np.uint16(128)).astype("<u2").view(np.uint8).reshape(-1, 2).T
    return bytes(pa.compress(np.array([low, step], "<f8").tobytes() + planes.tobytes(), "zstd", True))


def _unpack(content: bytes, curve: Floats) -> None:
    import pyarrow as pa

    plain = np.frombuffer(pa.decompress(content, 16 * len(curve) + 2 * curve.size, "zstd"), np.uint8)
    low, step = plain[: 16 * len(curve)].view("<f8").reshape(2, -1, 1)
    planes = plain[16 * len(curve) :].reshape(2, *curve.shape).astype(np.uint16)
    codes = (planes[0] + (planes[1] << 8) - np.uint16(128)).cumsum(1, np.uint16).cumsum(1, np.uint16)
    curve[:] = np.where(codes == _GAP, np.nan, low + step * codes)
