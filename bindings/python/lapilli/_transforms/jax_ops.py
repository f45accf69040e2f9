"""The operations as JAX's primitives, which compile to calls of the extension's FFI target."""

import math
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from .. import _native
from .._arrays import Array, refuse_derivatives
from .._context import Settings, current_settings
from .._dtypes import dtype_name
from .calls import common_dtype, require_zeros, run_on_data, run_operation, with_batch_axis_first
from .framework import Arrays, Framework, Options, Results
from .operations import OPERATIONS, result_dtype

_PRIMITIVES = {name: Primitive(f"lapilli_{name}") for name in OPERATIONS}

for _platform in ("cpu", "CUDA"):
    jax.ffi.register_ffi_target("lapilli", _native.xla_handler(_platform == "CUDA"), _platform)


class Jax(Framework):
    """Compiled calls have the settings of the context in which they were traced."""

    xp = jnp

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    def call(self, name: str, arrays: Arrays, *options: object) -> Results:
        hashable = tuple(tuple(x) if isinstance(x, list) else x for x in options)
        if len(arrays) > 1 and jax.sharding.get_abstract_mesh().manual_axes:
            # Under shard_map, this makes each array vary over the others' axes of the mesh too.
            one = math.prod(jnp.ones_like(array, bool, shape=()) for array in arrays)
            arrays = [array * one for array in arrays]
        return tuple(_PRIMITIVES[name].bind(*arrays, options=hashable, settings=self.settings))

    def constant(self, array: Array) -> Array:
        return jax.lax.stop_gradient(array)

    def require_constant(self, array: Array, name: str) -> Array:
        def refuse(*_: object) -> None:
            raise TypeError(f"{name} is a JAX tracer whose derivative this call would lose")

        identity = jax.custom_jvp(lambda x: x)
        identity.defjvp(refuse)
        return identity(array)

    def zeros_or_error(self, counts: Array, cause: str) -> Array:
        check = partial(require_zeros, cause=cause)
        if not isinstance(counts, jax.core.Tracer):
            return check(counts)

        def on_host(x: Array) -> Array:
            # The sum varies over the same axes of a mesh as the other branch does.
            return x + jax.pure_callback(check, jax.typeof(x), x)

        # Only a failure goes to the host.
        return jax.lax.cond(counts.any(), on_host, lambda zeros: zeros, counts)


def result_like(argument: Any, shape: tuple[int, ...], dtype: Any) -> Any:
    """An abstract array that varies over the same axes of a mesh as the abstract argument."""
    whole = argument.sharding.update(spec=jax.sharding.PartitionSpec())
    return argument.update(shape=shape, dtype=dtype, weak_type=False, sharding=whole)


def _compose(composed: Any, arrays: Arrays, options: Options, settings: Settings) -> list[Array]:
    with jax.default_matmul_precision("highest"):
        return list(composed(Jax(settings), arrays, *options))


def _evaluate(name: str, *arrays: Array, options: Options, settings: Settings) -> list[Array]:
    if (composed := OPERATIONS[name].composed) is not None:
        return _compose(composed, arrays, options, settings)
    return run_on_data(name, [jnp.asarray(array) for array in arrays], options)


def _shapes(name: str, *arrays: Array, options: Options, settings: Settings) -> list[Any]:
    batch = jnp.broadcast_shapes(*[array.shape[:-2] for array in arrays])
    dtype = dtype_name(arrays[OPERATIONS[name].leader].dtype)
    return [
        result_like(
            arrays[0], (*batch, *axes), jax.dtypes.canonicalize_dtype(result_dtype(dtype, kind))
        )
        for axes, kind in filter(None, OPERATIONS[name].results(arrays, options))
    ]


def _call_target(name: str, *arrays: Array, options: Options, settings: Settings) -> list[Array]:
    """See native/xla.cpp for the attributes."""
    if (composed := OPERATIONS[name].composed) is not None:
        return _compose(composed, arrays, options, settings)
    wanted = _shapes(name, *map(jax.typeof, arrays), options=options, settings=settings)
    is_rank = [jnp.issubdtype(result.dtype, jnp.integer) for result in wanted]
    # Ranks have 64 bits, which JAX may not allow. They come as two halves, the low one first.
    types = [
        jax.ShapeDtypeStruct((*result.shape, 2), np.int32)
        if halves
        else jax.ShapeDtypeStruct(result.shape, result.dtype)
        for result, halves in zip(wanted, is_rank, strict=True)
    ]
    lists = [np.atleast_1d([] if option is None else option) for option in options]
    numbers = np.concatenate([[len(lists)], *[[len(values), *values] for values in lists]])
    devices, memory, arithmetic = settings
    results = jax.ffi.ffi_call("lapilli", types)(
        *arrays,
        routine=name,
        options=numbers.astype(np.float64),
        devices=devices,
        memory=memory,
        math=arithmetic,
    )
    return [
        result[..., 0].astype(kind.dtype) if halves else result
        for result, kind, halves in zip(results, wanted, is_rank, strict=True)
    ]


def _jvp(
    name: str, arrays: Arrays, given: Arrays, *, options: Options, settings: Settings
) -> tuple[Arrays, Arrays]:
    operation, f = OPERATIONS[name], Jax(settings)
    tangents = [
        None if operation.sees_constants and type(t) is ad.Zero else ad.instantiate_zeros(t)
        for t in given
    ]
    # By default a GPU would round the products of float32 to TensorFloat-32.
    with jax.default_matmul_precision("highest"):
        if operation.by_others is not None:
            by_others = operation.by_others
            pair = jax.jvp(lambda *x: by_others(f, x, *options), tuple(arrays), tuple(tangents))
            if pair[0] is not None:
                return list(pair[0]), list(pair[1])
        assert operation.tangents is not None
        results = f.call(name, arrays, *options)
        found = operation.tangents(f, arrays, results, tangents, *options)
    return list(results), [
        ad.Zero(jax.typeof(result).to_tangent_aval()) if tangent is None else tangent
        for result, tangent in zip(results, found, strict=True)
    ]


def _transpose(
    name: str, cotangents: Arrays, *arrays: Any, options: Options, settings: Settings
) -> list[Any]:
    """JAX transposes without conjugating."""
    solve, (g,) = OPERATIONS[name].adjoint_solve, cotangents
    assert solve is not None
    *known, b = arrays
    if type(g) is ad.Zero:
        return [None] * len(arrays)
    found = solve(Jax(settings), *known, g.conj(), *options).conj()
    found = found.sum(tuple(range(found.ndim - b.aval.ndim)))
    broadcast = tuple(axis for axis, size in enumerate(b.aval.shape) if size == 1)
    return [*[None] * len(known), found.sum(broadcast, keepdims=True)]


def _batch(
    name: str, arrays: Arrays, axes: Arrays, *, options: Options, settings: Settings
) -> tuple[Arrays, list[int]]:
    f = Jax(settings)
    results = f.call(name, with_batch_axis_first(f, arrays, axes), *options)
    return results, [0] * len(results)


for _name, _primitive in _PRIMITIVES.items():
    _primitive.multiple_results = True
    _primitive.def_impl(partial(_evaluate, _name))
    _primitive.def_abstract_eval(partial(_shapes, _name))
    mlir.register_lowering(_primitive, mlir.lower_fun(partial(_call_target, _name)))
    ad.primitive_jvps[_primitive] = partial(_jvp, _name)
    batching.primitive_batchers[_primitive] = partial(_batch, _name)
    if OPERATIONS[_name].adjoint_solve is not None:
        ad.primitive_transposes[_primitive] = partial(_transpose, _name)


def run(name: str, arrays: Arrays, options: Options) -> Results:
    for array in arrays:
        if not isinstance(array, jax.Array):
            refuse_derivatives(array, "an item of the list")
    given = [array if isinstance(array, jax.Array) else np.asarray(array) for array in arrays]
    dtype = common_dtype(name, given)
    converted = [jnp.asarray(array, jax.dtypes.canonicalize_dtype(dtype)) for array in given]
    return run_operation(Jax(current_settings()), name, converted, options)
