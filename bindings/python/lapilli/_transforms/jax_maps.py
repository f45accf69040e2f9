"""Products and solves with compressed matrices, as a primitive of JAX's."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.buffer_callback import buffer_callback
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from .. import _native
from .._arrays import Array
from .._dtypes import dtype_name
from .framework import Arrays
from .jax_ops import result_like
from .linear_map import LinearMap


def apply_map(linear: LinearMap, x: Array) -> Array:
    if linear.dtype_for(x) != linear.dtype:
        return apply_map(linear, x.real) + 1j * apply_map(linear, x.imag)
    return _MAP.bind(x.astype(jax.dtypes.canonicalize_dtype(linear.dtype)), linear=linear)


def _image(x: Any, *, linear: LinearMap) -> Any:
    return result_like(x, (linear.shape[0], *x.shape[1:]), x.dtype)


def _call_on_host(x: Array, *, linear: LinearMap) -> Array:
    def callback(vectors: Array) -> Array:
        return linear.forward(np.asarray(vectors)).astype(x.dtype)

    return jax.pure_callback(callback, _image(jax.typeof(x), linear=linear), x)


def _call_on_gpu(x: Array, *, linear: LinearMap) -> Array:
    # Without its 64-bit mode, JAX cannot convert the vectors for a matrix in double precision.
    if linear.needs_library or dtype_name(x.dtype) != linear.dtype:
        return _call_on_host(x, linear=linear)
    shape, image = x.shape, _image(jax.typeof(x), linear=linear)
    size = image.size * image.dtype.itemsize

    def callback(context: Any, out: Any, vectors: Any) -> None:
        source, target = (buffer.__cuda_array_interface__["data"][0] for buffer in (vectors, out))
        given = _native.borrow_array(source, linear.dtype, shape, context.stream)
        linear.forward(given).copy_to(target, size)

    return buffer_callback(callback, image)(x)


def _batch(arrays: Arrays, axes: Arrays, *, linear: LinearMap) -> tuple[Array, int]:
    x = jnp.moveaxis(arrays[0], axes[0], -1)
    return linear.over_last_axis(apply_map, x), x.ndim - 1


_MAP = Primitive("lapilli_map")
_MAP.def_impl(lambda x, linear: jnp.asarray(linear.forward(x), x.dtype))
_MAP.def_abstract_eval(_image)
mlir.register_lowering(_MAP, mlir.lower_fun(_call_on_host, multiple_results=False))
mlir.register_lowering(_MAP, mlir.lower_fun(_call_on_gpu, multiple_results=False), "cuda")
ad.deflinear2(_MAP, lambda g, _, linear: [linear.apply_adjoint(apply_map, g.conj()).conj()])
batching.primitive_batchers[_MAP] = _batch
