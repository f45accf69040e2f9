"""No argument loses its derivative in silence."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pytest

import lapilli as lp

EYE, ONES, POINTS = np.eye(2), np.ones(2), np.array([0.0, 1.0])
CORNERS, TRIANGLE = np.eye(3), [[0, 1, 2]]


def kernel_matrix(points: Any = POINTS, kernel: str = "matern", **options: Any) -> Any:
    length = {} if kernel == "helmholtz" else {"length": 1}
    return lp.HMatrix.from_kernel(points, kernel, **length | options).to_dense()


# Each use gets `put`, which makes a tracked array of a number or a NumPy array.
USES: dict[str, Callable[[Callable[[Any], Any]], Any]] = {
    "matrix": lambda put: lp.cond(put(EYE)),
    "eig": lambda put: lp.eig(put(EYE)).eigenvalues,
    "right-hand side": lambda put: lp.lu_solve((EYE, [0, 1]), put(ONES)),
    "converted": lambda put: lp.lu_solve((put(EYE), [0, 1]), 1j * ONES),
    "list beside an array": lambda put: lp.solve(put(EYE), [1.0, put(1.0)]),
    "factor": lambda put: lp.lu_solve((put(EYE), [0, 1]), ONES),
    "diagonals": lambda put: lp.eigvalsh_tridiagonal(ONES, put(ONES[:1])),
    "list of rows": lambda put: lp.inv([put(EYE[0]), EYE[1]]),
    "nested list": lambda put: lp.inv([[1.0, 0.0], (0.0, put(1.0))]),
    "lstsq rcond": lambda put: lp.lstsq(EYE, ONES, put(0.1)).x,
    "pinv list of rtol": lambda put: lp.pinv([EYE, EYE], rtol=[0.1, put(0.1)]),
    "block": lambda put: lp.BlockMatrix((2, 2), [(0, 0, EYE, put(EYE))]).to_dense(),
    "solve with a guess": lambda put: lp.BlockMatrix((2, 2), [(0, 0, EYE)]).solve(
        put(ONES), x0=ONES
    ),
    "product": lambda put: lp.krylov_solve(lambda x: put(x), ONES),
    "preconditioned": lambda put: lp.krylov_solve(EYE, ONES, preconditioner=lambda x: put(x)),
    "x0": lambda put: lp.krylov_solve(lambda x: x, ONES, x0=put(ONES)),
    "krylov tol": lambda put: lp.krylov_solve(EYE, ONES, tol=put(1e-3)),
    "points": lambda put: kernel_matrix(put(POINTS)),
    "sources": lambda put: kernel_matrix(sources=put(POINTS)),
    "length": lambda put: kernel_matrix(length=put(0.5)),
    "nu": lambda put: kernel_matrix(nu=put(0.5)),
    "wavenumber": lambda put: kernel_matrix(kernel="helmholtz", wavenumber=put(2.0)),
    "diagonal": lambda put: kernel_matrix(diagonal=put(0.5)),
    "compression tol": lambda put: kernel_matrix(tol=put(1e-3)),
    "entries": lambda put: lp.HMatrix.from_entries(
        lambda i, j: put(EYE[np.ix_(i, j)]), POINTS, dtype=float
    ).to_dense(),
    "plus": lambda put: lp.HMatrix.from_entries(
        lambda i, j: EYE[np.ix_(i, j)], POINTS, plus=([0, 1], [1, 0], put(ONES))
    ).to_dense(),
    "vertices": lambda put: lp.capacitance(put(CORNERS), TRIANGLE).matrix,
    "ground_z": lambda put: lp.capacitance(CORNERS, TRIANGLE, ground_z=put(-1.0)).matrix,
    "field points": lambda put: lp.capacitance(CORNERS, TRIANGLE).potential(put(2 * CORNERS)),
}


@pytest.fixture(params=USES)
def use(request: pytest.FixtureRequest) -> Any:
    return USES[request.param]


@pytest.fixture
def torch() -> Any:
    return pytest.importorskip("torch")


def test_a_parameter_is_refused_unless_gradients_are_off(torch: Any, use: Any) -> None:
    def parameter(x: Any) -> Any:
        return torch.nn.Parameter(torch.tensor(np.array(x)))

    with pytest.raises(TypeError, match="requires gradients"):
        use(parameter)
    for gradients_off in (torch.no_grad, torch.inference_mode):
        with gradients_off():
            result = use(parameter)
        np.testing.assert_array_equal(np.asarray(result), use(np.array))


def test_a_dual_tensor_is_refused(torch: Any, use: Any) -> None:
    forward_ad = torch.autograd.forward_ad

    def dual(x: Any) -> Any:
        primal = torch.tensor(np.array(x))
        return forward_ad.make_dual(primal, torch.ones_like(primal))

    # no_grad does not turn forward mode off.
    with forward_ad.dual_level(), torch.no_grad():
        with pytest.raises(TypeError, match="forward-mode"):
            use(dual)
        np.testing.assert_array_equal(np.asarray(use(lambda x: dual(x).detach())), use(np.array))


def test_torch_func_transforms_are_refused(torch: Any, use: Any) -> None:
    def function(scale: Any) -> Any:
        return use(lambda x: scale * torch.tensor(np.array(x)))

    one = torch.ones((), dtype=torch.float64)
    for transformed in (
        lambda: torch.func.grad(function)(one),
        lambda: torch.func.jvp(function, (one,), (one,)),
        lambda: torch.func.vmap(function)(one[None]),
    ):
        with pytest.raises(TypeError, match=r"torch\.func"):
            transformed()


def test_a_custom_autograd_function_may_call_lapilli(torch: Any) -> None:
    class Inverse(torch.autograd.Function):
        @staticmethod
        def forward(state: Any, a: Any) -> Any:
            state.save_for_backward(inverse := lp.inv(a))
            return inverse

        @staticmethod
        def backward(state: Any, gradient: Any) -> Any:
            (inverse,) = state.saved_tensors
            return -inverse.mT @ gradient @ inverse.mT

    a = torch.tensor([[2.0, 1], [0, 3]], dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(Inverse.apply, a)


def test_jax_tracers_are_refused(use: Any) -> None:
    jax = pytest.importorskip("jax")

    def function(scale: Any) -> Any:
        return use(lambda x: scale * x)

    with jax.default_device(jax.devices("cpu")[0]):
        for transform, scale in ((jax.jit, 1.0), (jax.grad, 1.0), (jax.vmap, np.ones(1))):
            with pytest.raises(TypeError, match="JAX tracer"):
                transform(function)(scale)
