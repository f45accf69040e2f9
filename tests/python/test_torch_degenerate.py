"""PyTorch's derivatives at repeated values, and at singular, defective or badly scaled matrices."""

import numpy as np
import pytest

import lapilli as lp
from repeated_values import REFUSED_AT_REPEATED, SMOOTH_AT_REPEATED, defective_matrices
from torch_helpers import DEVICES, gradients, loss_of, normal, torch, with_values
from transformable import HOMOGENEOUS, as_tuple, check_extreme_scales

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


@pytest.fixture(params=DEVICES)
def device(request):
    return request.param


@pytest.mark.parametrize("order", [4, 200])
def test_gradients_at_repeated_eigenvalues(order, device):
    half = order // 2
    a, q = with_values([1.0] * half + [3.0] * half, device)
    x = a.requires_grad_()
    (found,) = torch.autograd.grad((lp.eigvalsh((x + x.T) / 2) ** 2).sum(), x)
    torch.testing.assert_close(found, 2 * a.detach())

    weights = normal(order, order, device=device)
    v = lp.eigh((x + x.T) / 2).eigenvectors[:, :half]
    (found,) = torch.autograd.grad((weights * (v @ v.T)).sum(), x)
    low, high = q[:, :half] @ q[:, :half].T, q[:, half:] @ q[:, half:].T
    mixed = low @ (weights + weights.T) @ high
    torch.testing.assert_close(found, -(mixed + mixed.T) / 4)


def test_gradients_at_repeated_and_zero_singular_values(device):
    def polar(a):
        u, _, vh = lp.svd(a, False)
        return u @ vh

    orthonormal = lp.qr(normal(5, 3, device=device)).Q.requires_grad_()
    assert torch.autograd.gradcheck(polar, orthonormal, check_forward_ad=True)
    assert torch.autograd.gradgradcheck(lp.pinv, orthonormal, fast_mode=True)
    for a in (torch.zeros(4, 3, device=device), torch.ones(3, 4, device=device)):
        a.requires_grad_()
        torch.testing.assert_close(torch.autograd.grad((lp.svdvals(a) ** 2).sum(), a)[0], 2 * a)
        assert gradients(lp.svd, a)[0].isfinite().all()


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize("name", SMOOTH_AT_REPEATED)
def test_second_derivatives_at_repeated_values(name, dtype, device):
    case = SMOOTH_AT_REPEATED[name]
    a = torch.tensor(case.matrix(dtype), device=device, requires_grad=True)

    def gradient(x):
        y = case.function(x)
        weights = normal(y.numel(), device=device).reshape(y.shape)
        return torch.func.grad(lambda z: (weights * case.function(z)).real.sum())(x)

    # A shorter step would leave the values barely apart, where gradients lose digits.
    assert torch.autograd.gradcheck(gradient, a, eps=1e-4, check_forward_ad=True, fast_mode=True)


@pytest.mark.parametrize("name", ["projector", "polar factor", "truncated pinv"])
def test_third_derivatives_of_subspaces(name, device):
    case = SMOOTH_AT_REPEATED[name]
    a = torch.tensor(case.matrix("float64"), device=device, requires_grad=True)
    gradient = torch.func.grad(loss_of(case.function))
    assert torch.autograd.gradgradcheck(gradient, a, eps=1e-3, fast_mode=True)


@pytest.mark.parametrize("name", REFUSED_AT_REPEATED)
def test_a_second_derivative_that_would_be_wrong_raises(name, device):
    case, modes = REFUSED_AT_REPEATED[name], (torch.func.jacfwd, torch.func.jacrev)
    a = torch.tensor(case.matrix("float64"), device=device, requires_grad=True)
    assert torch.autograd.gradcheck(case.function, a, check_forward_ad=True, fast_mode=True)
    # This is a first derivative, by two backward passes.
    functional, change = torch.autograd.functional, normal(*a.shape, device=device)
    expected = torch.func.jvp(case.function, (a,), (change,))
    torch.testing.assert_close(functional.jvp(case.function, a, change), expected)
    for hessian in (
        *[outer(inner(case.function)) for outer in modes for inner in modes],
        lambda x: functional.hvp(case.function, x, change),
        lambda x: functional.hessian(case.function, x, vectorize=True),
    ):
        with pytest.raises(lp.LinAlgError, match="second derivative"):
            hessian(a)


def test_one_of_two_repeated_values_has_no_second_derivative(device):
    with pytest.raises(lp.LinAlgError, match="repeated"):
        torch.func.hessian(lambda a: lp.eigvalsh(a)[0])(torch.eye(2, device=device))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_defective_matrixs_eigenvalues_have_no_derivative(dtype, device):
    torch.compiler.reset()
    compiled = torch.compile(lp.eigvals, fullgraph=True, backend="aot_eager", dynamic=False)
    for matrix in defective_matrices():
        a = torch.tensor(matrix.astype(dtype), device=device, requires_grad=True)
        for routine in (lp.eigvals, compiled):
            with pytest.raises(lp.LinAlgError, match="defective"):
                gradients(routine, a)
        with pytest.raises(lp.LinAlgError, match="defective"):
            torch.func.jvp(lp.eigvals, (a,), (a,))


def test_eigvals_has_its_gradient_at_repeated_values_and_bad_scales(device):
    basis, scales = normal(4, 4, device=device), torch.logspace(-12, 12, 4).to(device).double()
    repeated = basis * basis.new_tensor([1, 1, 2, 2]) @ lp.inv(basis)
    for a, units in ((repeated, 1), (0 * basis, 1), (basis, scales[:, None] / scales)):
        found = torch.func.grad(lambda x: (lp.eigvals(x) ** 2).sum().real)(a * units)
        torch.testing.assert_close(found * units, 2 * a.T)


def test_a_kernel_matrixs_cluster_of_small_eigenvalues_costs_no_digits(device):
    x = torch.linspace(0, 1, 100, dtype=torch.float64, device=device)
    y, length = normal(100, device=device), x.new_tensor(0.3).requires_grad_()
    a = torch.exp(-(((x[:, None] - x) / length) ** 2)) + 0.01 * torch.eye(100).to(x)
    w, v = lp.eigh(a)
    losses = ((v.T @ y) ** 2 / w).sum(), y @ lp.solve(a, y)
    found, expected = (torch.autograd.grad(loss, length, retain_graph=True) for loss in losses)
    torch.testing.assert_close(found, expected, rtol=1e-9, atol=0)


def test_repeated_eigenvalues_of_pencils(device):
    rng, weights = np.random.default_rng(0), normal(3, 3, device=device)
    for _ in range(30):
        x = torch.tensor(rng.integers(-3, 4, (3, 3)), dtype=torch.float64, device=device)
        if abs(lp.det(x)) < 0.5:
            continue
        a = (x * x.new_tensor([1, 2, 2]) @ x.T).requires_grad_()
        v = lp.eigh((a + a.T) / 2, x @ x.T).eigenvectors
        # The two projectors sum to the inverse of B, which is constant.
        of_pair, of_single = (
            torch.autograd.grad((weights * (part @ part.T)).sum(), a, retain_graph=True)[0]
            for part in (v[:, 1:], v[:, :1])
        )
        assert (of_pair + of_single).norm() < 1e-8 * of_single.norm()


@pytest.mark.parametrize("size", [1e-10, 1e-17, 1e-200])
def test_the_hessian_of_a_determinant_with_a_tiny_line(size, device):
    rows = [[1, 2, 3], [4, 5, 7], [size, 3 * size, 2 * size]]
    a = torch.tensor(rows, dtype=torch.float64, device=device)
    expected = torch.func.hessian(lambda x: x[0] @ torch.linalg.cross(x[1], x[2]))
    for matrix in (a, a.T):
        torch.testing.assert_close(torch.func.hessian(lp.det)(matrix), expected(matrix))
    tiny = torch.diag(a.new_tensor([size, 1, 0]))
    assert torch.func.grad(lp.det)(tiny)[2, 2].item() == pytest.approx(size, rel=1e-12, abs=0)


@pytest.mark.parametrize("routine", ["eigh", "svd"])
def test_small_values_of_a_graded_matrix_are_not_taken_for_repeated(routine, device):
    def gradient(library, a):
        x = a.clone().requires_grad_()
        found = getattr(library, routine)(x + x.T)
        v = found.eigenvectors if routine == "eigh" else found.Vh.T
        weights = normal(4, 4, device=device).to(a.dtype)
        return torch.autograd.grad((weights * v).sum(0).square().sum(), x)[0]

    a = torch.zeros(4, 4, dtype=torch.float64, device=device)
    a[0, 0], a[1:, 1:] = 1e6, with_values([1.0, 1.5, 2], device)[0]
    expected = gradient(torch.linalg, a).float()
    assert expected.abs().max() > 0.1
    torch.testing.assert_close(gradient(lp, a.float()), expected, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("order", [6, 150])
@pytest.mark.parametrize("spread", [0, 2])
def test_the_null_space_of_a_graded_matrix_counts_as_repeated(dtype, order, spread, device):
    factor = normal(order, 2, device=device) * torch.logspace(0, spread, order).to(device)[:, None]
    a, weights = factor @ factor.T, normal(order, order, device=device)
    inverse = torch.linalg.pinv(a, rtol=1e-10)
    mixed = (torch.eye(order).to(a) - a @ inverse) @ (weights + weights.T) @ inverse
    expected = -(mixed + mixed.T) / 2
    x = a.to(getattr(torch, dtype)).requires_grad_()
    symmetric = (x + x.T) / 2
    for v in (lp.eigh(symmetric).eigenvectors[:, :-2], lp.svd(symmetric).U[:, 2:]):
        (found,) = torch.autograd.grad((weights * (v @ v.T)).sum(), x, retain_graph=True)
        assert (found - expected).norm() < 1e-2 * expected.norm()


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize("rank", range(5))
def test_higher_derivatives_of_a_determinant_at_any_rank(rank, dtype, device):
    def by_expansion(a):
        if len(a) == 1:
            return a[0, 0]
        minors = (torch.cat([a[1:, :j], a[1:, j + 1 :]], 1) for j in range(len(a)))
        return sum((-1) ** j * a[0, j] * by_expansion(minor) for j, minor in enumerate(minors))

    def derivative(function, change):
        return lambda a: torch.func.jvp(function, (a,), (change,))[1]

    dtype = getattr(torch, dtype)
    left, right, change, other = normal(4, 4, 4, device=device).to(dtype)
    if dtype.is_complex:
        left, change = left + 1j * other, change - 1j * right
    a = left[:, :rank] @ right[:rank]
    ours, exact = (derivative(det, change) for det in (lp.det, by_expansion))
    torch.testing.assert_close(derivative(ours, other)(a), derivative(exact, other)(a))
    torch.testing.assert_close(*(torch.func.grad(loss_of(f))(a) for f in (ours, exact)))
    identity = torch.eye(4).to(a)
    third = (derivative(derivative(f, other), right)(identity) for f in (ours, exact))
    torch.testing.assert_close(*third)
    third = [derivative(derivative(f, other), right) for f in (ours, exact)]
    if rank in (2, 3):
        with pytest.raises(lp.LinAlgError, match="third and higher"):
            third[0](a)
    else:
        torch.testing.assert_close(third[0](a), third[1](a))


def test_the_determinant_of_a_singular_or_graded_matrix(device):
    singular = [
        np.arange(9.0).reshape(3, 3),
        np.ones((3, 3)),
        np.diag([2.0, 0, 3]),
        np.zeros((3, 3)),
    ]
    assert torch.autograd.gradcheck(
        lp.det, torch.tensor(np.array(singular), device=device, requires_grad=True)
    )
    a, rows = normal(3, 3, device=device), torch.tensor([[1e-30], [1], [1e30]], device=device)
    graded = (rows.double() * a).requires_grad_()
    (found,) = torch.autograd.grad(lp.det(graded), graded)
    torch.testing.assert_close(found * rows, lp.det(graded) * lp.inv(a).T)


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
@pytest.mark.parametrize("name", HOMOGENEOUS)
def test_derivatives_at_extreme_scales(name, dtype):
    def function(*arrays):
        return as_tuple(HOMOGENEOUS[name].function(*arrays))

    def tensors(arrays):
        return tuple(map(torch.tensor, arrays))

    def push(arrays, tangents):
        _, found = torch.func.jvp(function, tensors(arrays), tensors(tangents))
        return [t.resolve_conj() for t in found]

    def pull(arrays, cotangents):
        _, backward = torch.func.vjp(function, *tensors(arrays))
        return [t.resolve_conj() for t in backward(tensors(cotangents))]

    check_extreme_scales(HOMOGENEOUS[name], dtype, push, pull)


def test_each_member_and_column_of_a_fit_has_its_own_scale(device):
    a, b = normal(2, 5, 3, device=device), normal(5, 2, device=device)
    a = (a * a.new_tensor([1e-20, 1e20])[:, None, None]).requires_grad_()
    b = (b * b.new_tensor([1e-30, 1e10])).requires_grad_()
    for member, column in ((0, 0), (1, 1)):
        x = lp.lstsq(a.float(), b.float()).x[member, :, column]
        exact = torch.linalg.pinv(a[member]) @ b[:, column]
        for found, expected in zip(
            *(torch.autograd.grad(y.sum(), (a, b)) for y in (x, exact)), strict=True
        ):
            assert (found - expected).norm() < 1e-5 * expected.norm()


def test_a_fit_of_full_rank_stays_so_when_its_columns_are_scaled(device):
    a = torch.zeros(65, 2, dtype=torch.float64, device=device)
    a[0, 0], a[1:, 1] = 1, 1 / 8
    b = normal(65, device=device)
    assert lp.lstsq(a, b, 0.5).rank == 2
    a.requires_grad_()
    assert torch.autograd.gradcheck(lambda x: lp.lstsq(x, b, 0.5).x, a, fast_mode=True)


@pytest.mark.parametrize("shape", [(6, 3), (2, 3)])
def test_a_fit_and_its_gradient_have_one_rank_at_the_cutoff(shape):
    rng, b = np.random.default_rng(0), normal(shape[0]).requires_grad_()
    for _ in range(30):
        a = torch.tensor(rng.standard_normal(shape))
        s = lp.svdvals(a)
        total = lp.lstsq(a, b, float(s[-1] / s[0])).x.sum()
        # The solution is linear in b.
        torch.testing.assert_close(torch.autograd.grad(total, b)[0] @ b, total)
