"""Derivatives, vmap and jit on JAX's arrays."""

import numpy as np
import pytest

import lapilli as lp
from repeated_values import REFUSED_AT_REPEATED, SMOOTH_AT_REPEATED, defective_matrices
from transformable import CASES, HOMOGENEOUS, as_tuple, check_extreme_scales, compressed_matrices

jax = pytest.importorskip("jax")
jnp = jax.numpy
check_grads = pytest.importorskip("jax.test_util").check_grads


@pytest.fixture(params=["cpu", pytest.param("gpu", marks=pytest.mark.gpu)], autouse=True)
def device(request):
    with jax.default_device(jax.devices(request.param)[0]), jax.enable_x64(True):
        yield request.param


# JAX takes seconds to compile for a GPU. PyTorch's tests run the same formulas there.
on_the_cpu = pytest.mark.parametrize("device", ["cpu"], indirect=True)


@pytest.fixture(params=CASES)
def case(request):
    return CASES[request.param]


def assert_same(found, expected, tolerance=1e-9):
    for ours, theirs in zip(jax.tree.leaves(found), jax.tree.leaves(expected), strict=True):
        assert ours.shape == theirs.shape
        np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance)


def test_derivatives_under_jit(case):
    check_grads(jax.jit(case.function), case.arrays("complex128"), order=1, eps=1e-6)


@on_the_cpu
@pytest.mark.parametrize(
    "name", ["cholesky", "solve", "det", "eigh with b", "eigvals", "svd", "qr"]
)
def test_second_derivatives(name):
    check_grads(jax.jit(CASES[name].function), CASES[name].arrays("float64"), order=2, eps=1e-6)


def test_vmap_under_jit_in_single_precision(case):
    first, second = (case.arrays("float32", seed) for seed in (0, 1))
    stacked, rest = np.stack([first[0], second[0]], -1), first[1:]
    with jax.enable_x64(False), jax.default_matmul_precision("highest"):
        found = jax.jit(jax.vmap(case.function, (-1, *[None] * len(rest))))(stacked, *rest)
    members = [as_tuple(case.function(a, *rest)) for a in (first[0], second[0])]
    assert_same(found, [np.stack(pair) for pair in zip(*members, strict=True)], 1e-4)


@on_the_cpu
@pytest.mark.parametrize(
    ("name", "dtype"),
    [(name, "complex64") for name in HOMOGENEOUS]
    + [(name, "float64") for name in ("eigh with b", "lstsq tall", "pinv")],
)
def test_derivatives_at_extreme_scales(name, dtype):
    def function(*arrays):
        return as_tuple(HOMOGENEOUS[name].function(*arrays))

    @jax.jit
    def push(arrays, tangents):
        return jax.jvp(function, arrays, tangents)[1]

    @jax.jit
    def pull(arrays, cotangents):
        return jax.vjp(function, *arrays)[1](tuple(cotangents))

    check_extreme_scales(HOMOGENEOUS[name], dtype, push, pull)


def test_transforms_without_jit():
    a, b = map(jnp.asarray, CASES["solve for a vector"].arrays("float64"))
    assert_same(jax.vmap(lp.solve, (0, None))(a, b), lp.solve(a, b))
    assert_same(jax.jacrev(lp.solve, 1)(a, b), lp.inv(a))
    a = jnp.diag(jnp.arange(3.0))
    found = jax.grad(lambda x: lp.eigvalsh(x, interval=(0.5, 1.5)).sum())(a)
    assert_same(found, np.diag([0, 1, 0]))
    with pytest.raises(TypeError):
        jax.jit(lambda x: lp.eigvalsh(x, interval=(0.5, 1.5)))(a)


@pytest.mark.parametrize("x64", [False, True])
def test_the_rank_has_jaxs_integer_type(x64):
    a = np.array([np.eye(3), np.ones((3, 3))], "float32")
    with jax.enable_x64(x64):
        rank = jax.jit(lambda x: lp.lstsq(x, x).rank)(a)
    assert (rank.dtype, rank.tolist()) == ("int64" if x64 else "int32", [3, 1])


def test_a_loss_of_repeated_values_has_its_gradient():
    for routine in (lp.eigvalsh, lp.svdvals, lambda a: lp.eigh(a)[0], lambda a: lp.svd(a)[1]):
        gradient = jax.jit(jax.grad(lambda a, routine=routine: (routine(a) ** 2).sum()))
        for a in (np.eye(3), np.zeros((3, 3))):
            assert_same(gradient(a), 2 * a)


@on_the_cpu
@pytest.mark.parametrize("name", SMOOTH_AT_REPEATED)
def test_second_derivatives_at_repeated_values(name):
    case = SMOOTH_AT_REPEATED[name]
    gradient = jax.jit(jax.grad(lambda a: (case.function(a) * (1 + 2j)).real.sum()))
    check_grads(gradient, [case.matrix("complex128")], order=1, eps=1e-4)


@on_the_cpu
@pytest.mark.parametrize("name", REFUSED_AT_REPEATED)
def test_a_second_derivative_that_would_be_wrong_raises(name):
    case = REFUSED_AT_REPEATED[name]
    for mode in (jax.jacfwd, jax.jacrev):
        with pytest.raises(Exception, match="the second derivative of"):
            jax.jit(mode(mode(case.function)))(case.matrix("float64")).block_until_ready()


# Without jit, XLA compiles each step apart, which on a GPU takes a minute in all.
@on_the_cpu
def test_the_limits_of_derivatives_without_jit():
    hessian = jax.hessian(REFUSED_AT_REPEATED["eigvalsh"].function)
    with pytest.raises(lp.LinAlgError, match="repeated"):
        hessian(np.eye(3))
    case = SMOOTH_AT_REPEATED["projector"]
    hessian, a = jax.hessian(case.function), case.matrix("float64")
    assert_same(hessian(a), jax.jit(hessian)(a))
    with pytest.raises(lp.LinAlgError, match="third and higher"):
        jax.jacfwd(jax.hessian(lp.det))(np.diag([1.0, 2, 0]))


@on_the_cpu
def test_a_defective_matrixs_eigenvalues_have_no_derivative():
    gradient = jax.jit(jax.vmap(jax.grad(lambda a: (lp.eigvals(a) ** 2).sum().real)))
    for a in defective_matrices():
        sound = np.diag(np.arange(len(a), dtype=float))
        with pytest.raises(Exception, match="matrix is defective"):
            gradient(np.stack([sound, a])).block_until_ready()
        assert_same(gradient(np.stack([sound, sound]))[0], 2 * sound)


def test_pinv_takes_traced_cutoffs_but_has_no_derivative_in_them():
    (a,), rcond = CASES["pinv"].arrays("float32"), np.array([0.7, -1])
    for transform in (jax.jit, jax.vmap):
        found = transform(lp.pinv)(a, rcond)
        assert found.dtype == a.dtype
        assert_same(found, lp.pinv(a, rcond), 1e-5)
    with pytest.raises(TypeError, match="rcond"):
        jax.grad(lambda x: lp.pinv(a, x).sum())(rcond)


def test_a_failure_in_compiled_code_raises_and_the_next_call_works():
    cholesky = jax.jit(lp.cholesky)
    with pytest.raises(Exception, match=r"member \[1\].*not positive definite"):
        cholesky(np.stack([np.eye(2), -np.eye(2)])).block_until_ready()
    assert_same(cholesky(np.stack([4 * np.eye(2)] * 2)), np.stack([2 * np.eye(2)] * 2))
    with pytest.raises(Exception, match="square"):
        cholesky(np.ones((2, 3))).block_until_ready()


def test_compiled_code_has_the_settings_of_the_context_that_traced_it(device):
    with lp.Context("cpu" if device == "cpu" else "cuda:0", memory=1):
        compiled = jax.jit(lp.eigh).lower(np.eye(300)).compile()
    with pytest.raises(Exception, match="RESOURCE_EXHAUSTED"):
        jax.block_until_ready(compiled(np.eye(300)))


def test_results_vary_over_the_axes_of_a_mesh_that_the_arguments_do(device):
    mesh = jax.sharding.Mesh(jax.devices(device)[:1], ["i"])
    split, whole = jax.sharding.PartitionSpec("i"), jax.sharding.PartitionSpec()
    a, b = np.array([[2.0, 1], [0, 3]]), np.arange(12.0).reshape(3, 2, 2)

    def sharded(out_specs):
        return jax.jit(
            jax.shard_map(lp.solve, mesh=mesh, in_specs=(whole, split), out_specs=out_specs)
        )

    assert_same(jax.jacrev(sharded(split), (0, 1))(a, b), jax.jacrev(lp.solve, (0, 1))(a, b))
    with pytest.raises(ValueError, match="replicat"):
        sharded(whole)(a, b)
    eigvals = jax.shard_map(lp.eigvals, mesh=mesh, in_specs=split, out_specs=split)
    assert_same(jax.jit(jax.grad(lambda x: (eigvals(x) ** 2).sum().real))(b), 2 * b.mT)


def test_the_hessian_of_a_singular_matrixs_determinant():
    found = jax.jit(jax.hessian(lp.det))(np.diag([2.0, 0, 0]))
    assert_same(found[1, 1, 2, 2], np.array(2.0))
    assert_same(found[1, 2, 2, 1], np.array(-2.0))
    assert_same(abs(found).sum(), np.array(8.0))


@on_the_cpu
def test_a_large_cholesky_factor_has_jaxs_gradient():
    n = 2051
    a = np.eye(n) + np.random.default_rng(0).standard_normal((n, n)) / n

    def gradient(cholesky):
        return jax.jit(jax.grad(lambda x: (a * cholesky(x + x.T)).sum()))(a)

    assert_same(gradient(lp.cholesky), gradient(jnp.linalg.cholesky))


def test_empty_arrays():
    for shape in ((0, 2, 2), (0, 0)):
        found = jax.jit(jax.grad(lambda a: lp.eigvalsh(a).sum() + lp.inv(a).sum()))(np.ones(shape))
        assert found.shape == shape


def test_products_and_solves_of_compressed_matrices():
    for h in compressed_matrices():
        dense = h.to_dense()

        def solve(b, h=h):
            return h.solve(b, tol=1e-12)

        for function, matrix in ((h.matvec, dense), (solve, lp.inv(dense))):
            for transformed in (function, jax.jit(function)):
                assert_same(jax.jacfwd(transformed)(np.ones(6)), matrix)
                assert_same(jax.jacrev(transformed, holomorphic=True)(np.ones(6, "D")), matrix)


def test_a_complex_preconditioner_makes_a_compiled_solve_complex():
    h, turn = (lp.BlockMatrix((3, 3), [(0, 0, k * np.eye(3))]) for k in (2, 1j))
    found = jax.jit(lambda b: h.solve(b, preconditioner=turn))(np.ones(3))
    assert found.dtype == np.complex128
    assert_same(found, np.full(3, 0.5))
