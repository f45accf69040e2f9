"""The steps between a routine's arguments and an operation's, which both libraries share."""

from .. import _native
from .._arrays import Array
from .._dtypes import dtype_name, working_dtype
from .._errors import LinAlgError
from .framework import Arrays, Framework, Options, Results
from .limits import refusal
from .operations import OPERATIONS


def common_dtype(name: str, arrays: Arrays) -> str:
    """The type that all the arrays are converted to. Cutoffs have no say in it."""
    deciding = arrays[:1] if name == "pinv_each" else arrays
    return working_dtype(*[dtype_name(array.dtype) for array in deciding])


def run_operation(f: Framework, name: str, arrays: Arrays, options: Options) -> Results:
    """Return what the extension's routine would. The arrays are the library's, and of one type."""
    if name == "pinv_each":
        return _pinv_each(f, arrays[0], arrays[1], *options)
    is_hermitian = name in ("eigh", "eigvalsh")
    has_vector = len(arrays) == 2 and arrays[1].ndim == 1 and not is_hermitian
    if has_vector:
        arrays = arrays[0], arrays[1][:, None]
    _check_shapes(name, arrays, options)
    if is_hermitian and options[2] is not None:
        options = options[0], _subset_in_interval(f, arrays, *options), None

    found = list(f.call(name, arrays, *options))
    if has_vector:
        found[0] = found[0][..., 0]
    members = OPERATIONS[name].results(arrays, options)
    return tuple(None if member is None else found.pop(0) for member in members)


def _pinv_each(f: Framework, a: Array, rcond: Array, hermitian: bool) -> Results:
    _check_shapes("pinv", (a,), ([], hermitian))
    shape, batch = tuple(rcond.shape), tuple(a.shape[:-2])
    if all(size == 1 for size in shape):
        rcond = rcond.reshape(())
    elif len(shape) > len(batch) or any(
        size not in (1, whole) for size, whole in zip(shape[::-1], batch[::-1], strict=False)
    ):
        raise ValueError(f"rcond has shape {shape}, which does not broadcast to the batch {batch}")
    cutoffs = f.require_constant(rcond, "rcond").real[..., None, None]
    cutoffs = cutoffs + refusal(f, f.xp.isnan(cutoffs), "rcond is NaN", cutoffs)
    return f.call("pinv_each", (f.hermitian(a) if hermitian else a, cutoffs))


def _check_shapes(name: str, arrays: Arrays, options: Options) -> None:
    """The extension checks too, but a formula may come first, and empty results skip it."""
    shapes = [tuple(array.shape) for array in arrays]
    if any(len(shape) < 2 for shape in shapes):
        raise ValueError(f"a matrix has at least 2 axes, but the shapes are {shapes}")
    named = dict(zip(OPERATIONS[name].options.replace(",", "").split()[1::2], options, strict=True))
    m, n = shapes[0][-2:]
    if m != n and named.get("hermitian", name not in ("qr", "lstsq")):
        raise ValueError(f"the matrix is not square: it is {m} x {n}")
    if shapes[-1][-2] != m:
        raise ValueError(f"the second array has {shapes[-1][-2]} rows, but the matrix has {m}")
    if (subset := named.get("subset")) and not 0 <= subset[0] <= subset[1] <= min(m, n):
        raise ValueError(f"the subset {tuple(subset)} is not within the {min(m, n)} values")


def _subset_in_interval(
    f: Framework, arrays: Arrays, upper: bool, subset: object, interval: tuple[float, float]
) -> tuple[int, int]:
    """This reads the values, so it fails where shapes must be known beforehand."""
    low, high = interval
    if subset is not None or not low <= high or any(array.ndim > 2 for array in arrays):
        raise ValueError("an interval needs low <= high, one matrix, and no subset")
    (w,) = f.call("eigvalsh", [f.constant(array) for array in arrays], upper, None, None)
    return int((w <= low).sum()), int((w <= high).sum())


def run_on_data(name: str, arrays: Arrays, options: Options) -> list[Array]:
    """An operation's results, for arrays that hold data and are not tracked."""
    from .._call import Arguments  # which imports this package

    results = Arguments(tuple(arrays)).run(getattr(_native, name), False, *options)
    return [result for result in results if result is not None]


def require_zeros(counts: Array, cause: str) -> Array:
    """`Framework.zeros_or_error`, for an array that holds data."""
    if counts.any():
        raise LinAlgError(cause)
    return counts


def with_batch_axis_first(f: Framework, arrays: Arrays, axes: Arrays) -> list[Array]:
    """Make vmap's axis the first of the broadcast batch. An array without it has None."""
    rank = max(array.ndim - (axis is not None) for array, axis in zip(arrays, axes, strict=True))
    return [
        array
        if axis is None
        else f.xp.moveaxis(array, axis, 0)[(slice(None), *[None] * (rank + 1 - array.ndim))]
        for array, axis in zip(arrays, axes, strict=True)
    ]
