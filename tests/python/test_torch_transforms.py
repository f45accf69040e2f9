"""Derivatives, vmap and torch.compile on PyTorch's tensors."""

import copy
import gc
import weakref

import numpy as np
import pytest

import lapilli as lp
from torch_helpers import DEVICES, gradients, loss_of, normal, torch, with_values
from transformable import CASES, as_tuple, compressed_matrices, mh

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


@pytest.fixture(params=DEVICES)
def device(request):
    return request.param


@pytest.fixture(params=CASES)
def case(request):
    return CASES[request.param]


def tensors(case, dtype, device, seed=0):
    return [torch.tensor(a, device=device, requires_grad=True) for a in case.arrays(dtype, seed)]


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_first_and_second_derivatives(case, dtype, device):
    def function(*arrays):
        return tuple(r for r in as_tuple(case.function(*arrays)) if r.numel() > 0)

    arrays = tensors(case, dtype, device)
    assert torch.autograd.gradcheck(function, arrays, check_forward_ad=True, fast_mode=True)
    assert torch.autograd.gradgradcheck(function, arrays, check_fwd_over_rev=True, fast_mode=True)


def test_single_precision_agrees_with_double(case, device):
    single = tensors(case, "complex64", device)
    double = [a.detach().cdouble().requires_grad_() for a in single]
    for found, expected in zip(
        *(gradients(case.function, *x) for x in (single, double)), strict=True
    ):
        assert found.dtype == torch.complex64
        assert (found - expected).norm() < 1e-3 * expected.norm() + 1e-5


def test_vmap_of_values_and_gradients(case, device):
    members = [tensors(case, "float64", device, seed) for seed in (0, 1)]
    for member in members:
        member[1:] = members[0][1:]
    stacked = torch.stack([member[0] for member in members], -1).detach()
    given = stacked, *(a.detach() for a in members[0][1:])
    axes = (-1, *[None] * (len(given) - 1))
    loss = loss_of(case.function)
    expected = torch.stack([loss(*member) for member in members])
    torch.testing.assert_close(torch.vmap(loss, axes)(*given), expected)
    expected = torch.stack([gradients(case.function, *member)[0] for member in members])
    torch.testing.assert_close(torch.vmap(torch.func.grad(loss), axes)(*given), expected)
    summed = torch.func.grad(lambda *x: torch.vmap(loss, axes)(*x).sum())(*given)
    torch.testing.assert_close(summed.movedim(-1, 0), expected)


@pytest.mark.parametrize("name", ["cholesky", "solve", "det", "eigvalsh", "svd", "qr r", "lstsq"])
def test_the_hessian_is_the_same_in_any_order_of_modes(name, device):
    arrays = [a.detach() for a in tensors(CASES[name], "float64", device)]
    loss, modes = loss_of(CASES[name].function), (torch.func.jacfwd, torch.func.jacrev)
    first, *others = [outer(inner(loss))(*arrays) for outer in modes for inner in modes]
    assert first.abs().max() > 0
    for other in others:
        torch.testing.assert_close(other, first)


def test_compiled_whole(case, device):
    torch.compiler.reset()
    arrays = tensors(case, "float64", device)
    compiled = torch.compile(case.function, fullgraph=True, backend="aot_eager")
    torch.testing.assert_close(gradients(compiled, *arrays), gradients(case.function, *arrays))


def test_transforms_inside_compiled_code(device):
    torch.compiler.reset()
    a, b = (x.detach() for x in tensors(CASES["solve for a vector"], "float64", device))
    loss = loss_of(lambda x: (lp.solve(x, b), lp.eigvalsh(x)))

    def function(x):
        return torch.func.jvp(loss, (x,), (x,)), torch.vmap(torch.func.grad(loss))(x)

    compiled = torch.compile(function, fullgraph=True, backend="aot_eager")
    torch.testing.assert_close(compiled(a), function(a))


def test_vectorized_jacobians_and_their_gradients(case, device):
    jacobian, loss = torch.autograd.functional.jacobian, loss_of(case.function)
    arrays = tuple(tensors(case, "float64", device))
    found, expected = (jacobian(loss, arrays, True, vectorize=flag) for flag in (True, False))
    torch.testing.assert_close(found, expected)
    second = (torch.autograd.grad(first[0].sin().sum(), arrays[0]) for first in (found, expected))
    torch.testing.assert_close(*second)


@pytest.mark.parametrize(
    "name", ["eigvalsh", "eigh upper subset", "svd hermitian subset", "qr r", "pinv hermitian"]
)
def test_an_exported_program_has_derivatives(name, device):
    class Module(torch.nn.Module):
        def forward(self, x):
            return function(x)

    function, (a,) = CASES[name].function, tensors(CASES[name], "float64", device)
    exported = torch.export.export(Module(), (a.detach(),)).module()
    torch.testing.assert_close(gradients(exported, a), gradients(function, a))
    torch.testing.assert_close(*(torch.func.jvp(f, (a,), (a.cos(),)) for f in (exported, function)))


@pytest.mark.filterwarnings("ignore:Attempted to insert a get_attr")
@pytest.mark.parametrize("name", ["cholesky", "det", "eigvals", "eigh", "svd hermitian subset"])
def test_linearize(name, device):
    function, a = CASES[name].function, tensors(CASES[name], "float64", device)[0].detach()
    linear = torch.func.linearize(function, a)[1]
    for change in (a.cos(), a.sin()):
        torch.testing.assert_close(linear(change), torch.func.jvp(function, (a,), (change,))[1])


def test_pinv_takes_an_array_of_cutoffs_under_any_transform(device):
    torch.compiler.reset()
    a = normal(2, 3, 4, device=device).float()
    rcond = torch.tensor([0.7, -1], dtype=torch.float64, device=device)
    expected = lp.pinv(a, rcond)
    for function in (torch.vmap(lp.pinv), torch.compile(lp.pinv, fullgraph=True, backend="eager")):
        torch.testing.assert_close(function(a, rcond), expected)
        with pytest.raises(ValueError, match="NaN"):
            function(a, rcond * torch.nan)
    torch.testing.assert_close(torch.vmap(lp.pinv, (None, 0))(a, rcond)[0, 0], expected[0])
    with pytest.raises(ValueError, match="does not broadcast"):
        torch.vmap(lp.pinv, (0, None))(a, rcond)
    with pytest.raises(TypeError, match="rcond"):
        torch.func.jvp(lambda x: lp.pinv(a, x), (rcond,), (rcond,))
    with pytest.raises(TypeError, match="requires gradients"):
        lp.pinv(a, rcond.requires_grad_())


def test_one_compiled_graph_serves_every_size(device):
    torch.compiler.reset()
    graphs = []

    def backend(graph, inputs):
        graphs.append(graph)
        return torch._dynamo.lookup_backend("aot_eager")(graph, inputs)

    def function(x, y):
        l = lp.cholesky(x @ x.T + torch.eye(len(x), device=device))
        return lp.cholesky_solve(l, y), lp.eigvalsh(l)

    compiled = torch.compile(function, fullgraph=True, dynamic=True, backend=backend)
    for n in (5, 6, 7):
        arrays = [normal(*shape, device=device).requires_grad_() for shape in ((n, 3), (n,))]
        torch.testing.assert_close(gradients(compiled, *arrays), gradients(function, *arrays))
    assert len(graphs) == 1


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("cholesky", [False]),
        ("solve", [False]),
        ("solve_triangular", [True, 2, False]),
        ("slogdet", []),
        ("qr", [0]),
        ("lstsq", [None, True]),
        ("pinv", [[], False]),
        ("eigh", [False, None, None]),
        ("svd", [False, False, None]),
    ],
)
def test_opcheck(name, options, device):
    arrays = tensors(CASES[name], "float64", device)
    lp.inv(torch.eye(1, requires_grad=True))  # registers the operators
    report = torch.library.opcheck(getattr(torch.ops.lapilli, name), (arrays, *options))
    assert set(report.values()) == {"SUCCESS"}


def test_a_large_cholesky_factor_has_pytorchs_derivatives(device):
    n = 2051
    a, change = normal(n, n, device=device) / n, normal(n, n + 1, device=device)[:, 1:]
    a = a + torch.eye(n, device=device)

    def both_modes(cholesky):
        def function(x):
            return cholesky(x + x.T)

        return torch.func.jvp(function, (a,), (change,))[1], torch.func.vjp(function, a)[1](change)

    torch.testing.assert_close(both_modes(lp.cholesky), both_modes(torch.linalg.cholesky))


@pytest.mark.filterwarnings("ignore:Attempted to insert a get_attr")
@pytest.mark.parametrize("name", ["cholesky", "cholesky upper", "eigh"])
def test_a_derivative_by_halves_under_every_transform(name, monkeypatch):
    for module in ("tangents", "transposition"):
        monkeypatch.setattr(f"lapilli._transforms.{module}.LARGEST_UNBLOCKED", 1)
    test_first_and_second_derivatives(CASES[name], "complex128", "cpu")
    test_vmap_of_values_and_gradients(CASES[name], "cpu")
    test_vectorized_jacobians_and_their_gradients(CASES[name], "cpu")
    test_compiled_whole(CASES[name], "cpu")
    test_linearize(name, "cpu")


def test_an_interval_has_derivatives(device):
    a = with_values([1.0, 2, 3, 4], device)[0].requires_grad_()
    torch.testing.assert_close(lp.eigvalsh(a, interval=(1.5, 3.5)), a.new_tensor([2, 3]))
    assert torch.autograd.gradcheck(lambda x: lp.eigvalsh(x, interval=(1.5, 3.5)), a)


def test_the_triangle_that_is_not_read_has_no_gradient(device):
    a = torch.eye(3, device=device) + torch.full((3, 3), torch.nan, device=device).triu(1)
    for function in (lp.cholesky, lp.eigvalsh, lp.cholesky_inverse):
        (found,) = gradients(function, a.requires_grad_())
        assert found.isfinite().all()
        assert not found.triu(1).any()


def test_other_arguments_are_converted(device):
    a = torch.eye(2, device=device, requires_grad=True)
    for b in ([1, 2j], np.array([1, 2j]), torch.tensor([1, 2j], dtype=torch.complex128)):
        x = lp.solve(a, b, overwrite=True)
        assert (x.dtype, x.device, x.tolist()) == (torch.complex128, a.device, [1, 2j])
        (found,) = torch.autograd.grad((x * x.conj()).real.sum(), a)
        assert (found.dtype, found.tolist()) == (torch.float32, [[-2, 0], [0, -8]])


def test_errors_are_those_of_a_plain_call(device):
    a = torch.stack([torch.eye(2), -torch.eye(2)]).to(device).requires_grad_()
    torch.compiler.reset()
    for routine in (lp.cholesky, torch.compile(lp.cholesky, backend="aot_eager", fullgraph=True)):
        with pytest.raises(lp.LinAlgError) as failure:
            routine(a)
        assert failure.value.batch_index == 1
    with pytest.raises(ValueError, match="square"):
        lp.inv(a[0, :1])
    with pytest.raises(TypeError, match="no derivative"):
        lp.qr(a, "raw")


def test_backward_runs_in_the_context_of_forward(device):
    a = normal(50, 50, device=device).requires_grad_()
    with lp.Context(device.replace("cuda", "cuda:0")) as context:
        x = lp.solve(a, mh(a))
    forward = sum(context.stats.device_flops)
    x.sum().backward()
    assert sum(context.stats.device_flops) == 2 * forward


def test_products_and_solves_of_compressed_matrices(device):
    x = normal(6, device=device).requires_grad_()
    for h in compressed_matrices():
        dense = torch.tensor(h.to_dense(), device=device)

        def solve(b, h=h):
            return h.solve(b, tol=1e-12)

        for function, matrix in ((h.matvec, dense), (h.rmatvec, dense.mH), (solve, lp.inv(dense))):
            torch.testing.assert_close(torch.vmap(function, 1, 1)(dense), matrix @ dense)
            assert torch.autograd.gradcheck(
                function, x, check_forward_ad=True, check_batched_grad=True
            )
        loss = loss_of(solve)
        hessian = torch.func.jacfwd(torch.func.jacfwd(loss))(x)
        torch.testing.assert_close(hessian, torch.func.jacrev(torch.func.jacrev(loss))(x))


@pytest.mark.filterwarnings("ignore:Attempted to insert a get_attr")
def test_a_compressed_matrix_may_be_linearized(device):
    x = normal(6, device=device)
    for h in compressed_matrices():
        linear = torch.func.linearize(lambda v, h=h: h.solve(h @ v.sin(), tol=1e-12), x)[1]
        torch.testing.assert_close(linear(x), x * x.cos(), check_dtype=False)
    with pytest.raises(TypeError, match="callback"):
        torch.func.linearize(lambda v: h.solve(v, callback=lambda *_: None), x)


@pytest.mark.filterwarnings("ignore:Attempted to insert a get_attr")
def test_linearize_records_on_any_memory(request):
    """In this mode PyTorch fills uninitialised memory with NaN."""
    torch.use_deterministic_algorithms(True)
    request.addfinalizer(lambda: torch.use_deterministic_algorithms(False))
    test_linearize("cholesky", "cpu")
    test_a_compressed_matrix_may_be_linearized("cpu")
    a = torch.eye(2)
    linear = torch.func.linearize(lambda b: lp.solve(a, b), torch.ones(2))[1]
    with pytest.raises(lp.LinAlgError, match="NaN"):
        linear(torch.full((2,), torch.nan))


def test_compressed_matrices_in_one_compiled_graph(device):
    def loss(h, x):
        return (h.solve(h.rmatvec(x).sin(), tol=1e-12) + h @ h.matvec(x)).abs().sum()

    def multiple_of_identity(k):
        return copy.copy(lp.BlockMatrix((6, 6), [(0, 0, k * np.eye(6))]))

    torch.compiler.reset()
    compiled = torch.compile(loss, backend="aot_eager", fullgraph=True)
    x = normal(6, device=device).requires_grad_()
    for h in [*compressed_matrices(), *map(multiple_of_identity, range(1, 11))]:
        values = compiled(h, x), loss(h, x)
        torch.testing.assert_close(*((y, *torch.autograd.grad(y, x)) for y in values))
    with pytest.raises(Exception, match="unsupported operand"):
        torch.compile(lambda v: v @ h, backend="eager", fullgraph=True)(x)


@pytest.mark.parametrize("maker", ["blocks", "kernel", "entries", "file"])
def test_a_compressed_matrix_may_be_made_in_compiled_code(maker, tmp_path):
    def of_kernel(points):
        return lp.HMatrix.from_kernel(points, "gaussian", length=1, diagonal=1)

    def of_entries(points):
        return lp.HMatrix.from_entries(lambda i, j: 1 / (1 + i[:, None] + j), points, diagonal=1)

    def of_blocks(points):
        return lp.BlockMatrix((6, 6), [(0, 0, np.eye(6)), (0, 0, points[:, None], points[None])])

    def of_file(points):
        of_kernel(points).save(tmp_path / "matrix")
        return lp.HMatrix.load(tmp_path / "matrix")

    make = {"blocks": of_blocks, "kernel": of_kernel, "entries": of_entries, "file": of_file}[maker]

    def loss(points, x):
        h = make(points.cos())
        factor = h.nbytes if maker == "blocks" else lp.slogdet(h).logabsdet
        return factor * h.solve((h @ x).sin(), tol=1e-12).sum()

    torch.compiler.reset()
    compiled, x = torch.compile(loss, backend="aot_eager"), normal(6).requires_grad_()
    for points in (normal(6), 2 * normal(6)):
        values = compiled(points, x), loss(points, x)
        torch.testing.assert_close(*((y, *torch.autograd.grad(y, x)) for y in values))
    with pytest.raises(TypeError, match="requires gradients"):
        compiled(x, x)


def test_a_compiled_product_keeps_its_matrix_until_the_backward_pass(device):
    torch.compiler.reset()
    h, x = lp.BlockMatrix((2, 2), [(0, 0, 3 * np.eye(2))]), normal(2, device=device)
    product = torch.compile(lambda matrix, v: (matrix @ v).sum(), backend="aot_eager")
    product(lp.BlockMatrix((2, 2), [(0, 0, np.eye(2))]), x.requires_grad_())
    y, alive = product(h, x), weakref.ref(h)
    del h
    gc.collect()
    assert torch.autograd.grad(y, x)[0].tolist() == [3, 3]
    del y
    assert alive() is None


@pytest.mark.parametrize("spread", [0, 3])
def test_the_gradient_of_an_ill_conditioned_fit_is_as_accurate_as_qrs(spread, device):
    t = torch.linspace(0, 1, 40, dtype=torch.float64, device=device)[:, None]
    exact = t ** torch.arange(12, device=device)
    b = exact.sum(1, keepdim=True)
    a = (exact * torch.logspace(-spread, spread, 12, device=device)).requires_grad_()
    q, r = torch.linalg.qr(a)
    by_qr = torch.linalg.solve_triangular(r, q.T @ b, upper=True)
    found, expected = (torch.autograd.grad(x[-1, 0], a)[0] for x in (lp.lstsq(a, b, 0).x, by_qr))
    assert ((found - expected).norm(dim=0) < 1e-5 * expected.norm(dim=0)).all()


def test_the_determinant_of_a_small_matrix_with_a_row_of_zeros(device):
    found = torch.func.grad(lp.det)(1e-8 * torch.tensor([[1.0, 2], [0, 0]], device=device))
    torch.testing.assert_close(1e8 * found, found.new_tensor([[0, 0], [-2, 1]]))


def test_constants_may_be_factored_inside_a_transform(device):
    a, x = 4 * torch.eye(2, dtype=torch.int32, device=device), normal(2, device=device)
    found = torch.func.grad(lambda b: lp.cholesky_solve(lp.cholesky(a), b).sum() * lp.cond(a))(x)
    assert found.tolist() == [0.25, 0.25]


@pytest.mark.filterwarnings("ignore")
def test_a_trace_records_the_call_or_refuses_it(device):
    from torch.fx.experimental.proxy_tensor import make_fx

    a = torch.eye(2, device=device)
    for trace in (
        torch.jit.trace,
        lambda function, x: make_fx(function)(x),
        lambda function, x: make_fx(function, pre_dispatch=True)(x),
    ):
        torch.testing.assert_close(trace(lambda x: lp.inv(x), a)(2 * a), a / 2)
        with pytest.raises(TypeError, match="traced"):
            trace(lambda x: lp.cond(x), a)


def test_autocast_and_a_change_of_the_result_leave_the_gradient_alone(device):
    def loss(a):
        logarithm = lp.slogdet(lp.cholesky(a)).logabsdet
        logarithm *= 2
        return logarithm.sum()

    (a,) = tensors(CASES["cholesky"], "float32", device)
    with torch.autocast(device):
        found = torch.func.grad(loss)(a)
    assert torch.equal(found, torch.func.grad(loss)(a))


def test_bad_shapes_are_refused_before_any_formula(device):
    a = normal(1, 3, device=device).requires_grad_()
    with pytest.raises(ValueError, match="not square"):
        lp.pinv(a, hermitian=True)
    with pytest.raises(ValueError, match="subset"):
        lp.svdvals(a, subset=(1, 2))
    with pytest.raises(ValueError, match="rows"):
        lp.lstsq(a, a.T)
