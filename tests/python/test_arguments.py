"""What the routines take from NumPy and plain Python, and what they refuse."""

import inspect

import numpy as np
import pytest
import scipy.sparse

import lapilli as lp
from checks import assert_close
from routines import ROUTINES, assert_same_answer, system

EYE = np.eye(3)


@pytest.mark.parametrize("name", sorted(set(lp.__all__) & set(np.linalg.__all__) - {"LinAlgError"}))
def test_signatures_extend_numpys(name):
    ours, theirs = (inspect.signature(getattr(lib, name)).parameters for lib in (lp, np.linalg))
    # These two take SciPy's `b` second, and read a string there as UPLO.
    names = [each for each in ours if each != "b" or name not in ("eigh", "eigvalsh")]
    assert names[: len(theirs)] == list(theirs)
    for parameter in theirs.values():
        assert parameter.name == "rtol" or ours[parameter.name].default == parameter.default


@pytest.mark.parametrize("name", ["slogdet", "qr", "svd", "eigh", "eig"])
def test_results_have_numpys_names(name):
    ours, theirs = (getattr(lib, name)(EYE) for lib in (lp, np.linalg))
    assert (type(ours).__name__, ours._fields) == (type(theirs).__name__, theirs._fields)


def test_results_without_axes_are_scalars():
    scalars = (lp.det(EYE), *lp.slogdet(EYE.astype(np.complex64)), lp.lstsq(EYE, EYE).rank)
    assert [type(x) for x in scalars] == [np.float64, np.complex64, np.float32, np.int64]


@pytest.mark.parametrize("first", ["?", "i1", "u8", "f4", "f8", "c8", "c16"])
@pytest.mark.parametrize("second", ["?", "i8", "f4", "f8", "c8"])
def test_types_are_promoted_as_in_numpy(first, second):
    a, b = np.tri(3, dtype=first), np.ones(3, second)
    np.testing.assert_array_equal(lp.solve(a, b), np.linalg.solve(a, b), strict=True)


def test_lists_tuples_and_objects_with_an_array_method():
    class Table:
        def __array__(self, dtype=None, copy=None):
            return 2 * EYE

    np.testing.assert_array_equal(lp.solve(Table(), (2, 4, 6)), [1.0, 2.0, 3.0], strict=True)
    np.testing.assert_array_equal(lp.inv([[2j]]), [[-0.5j]], strict=True)


def byte_swapped(a):
    return a.astype(a.dtype.newbyteorder())


def unaligned(a):
    copy = np.zeros(a.nbytes + 1, np.uint8)[1:].view(a.dtype).reshape(a.shape)
    copy[...] = a
    return copy


def record_field(a):
    """Aligned as NumPy counts it if complex, but with strides of one and a half entries."""
    records = np.zeros(a.shape, [("value", a.dtype), ("gap", f"V{a.itemsize // 2}")])
    records["value"] = a
    return records["value"]


@pytest.mark.parametrize("disguise", [byte_swapped, unaligned, record_field])
def test_arrays_that_cannot_be_read_where_they_lie(rng, dtype, disguise):
    a, b = system(rng, dtype=dtype)
    x = lp.solve(disguise(a), disguise(b))
    np.testing.assert_array_equal(x, lp.solve(a, b), strict=True)
    assert_close(lp.cholesky(disguise(a), overwrite=True), lp.cholesky(a), dtype, 30)


@pytest.mark.parametrize("name", ROUTINES)
def test_a_subclass_gives_plain_arrays(rng, name):
    class Tagged(np.ndarray):
        pass

    a, b = system(rng)
    result = ROUTINES[name](lp, a.view(Tagged), b)
    assert not isinstance(result, Tagged)
    assert_same_answer(name, result, ROUTINES[name](lp, a, b), a.dtype)


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (EYE.astype(np.float16), "float16"),
        (EYE.astype(np.longdouble), "float128"),
        (EYE.astype(object), "object"),
        (np.zeros((3, 3), "datetime64[s]"), "datetime"),
        ([["a"]], "str"),
        (None, "object"),
        (np.ma.masked_array(EYE), "masked"),
        (scipy.sparse.csr_array(EYE), "sparse"),
        (scipy.sparse.coo_matrix(EYE), "sparse"),
    ],
)
def test_unsupported_arrays_are_type_errors(array, message):
    with pytest.raises(TypeError, match=message):
        lp.inv(array)
    with pytest.raises(TypeError, match=message):
        lp.solve(EYE, array)


@pytest.mark.parametrize("name", [n for n in ROUTINES if n != "matrix_rank"])
@pytest.mark.parametrize("a", [2.0, np.float32(2), np.ones(3)], ids=["float", "scalar", "vector"])
def test_too_few_axes_are_a_value_error(name, a):
    with pytest.raises(ValueError, match=r"ax[ei]s|dimension"):
        ROUTINES[name](lp, a, EYE)


@pytest.mark.parametrize(
    "name",
    [n for n in ROUTINES if not n.startswith(("lu_f", "qr", "lstsq", "svd", "pinv", "matrix"))],
)
def test_a_matrix_that_is_not_square_is_a_value_error(name):
    with pytest.raises(ValueError, match="square"):
        ROUTINES[name](lp, np.eye(3, 2), EYE)


BAD_CALLS = {
    "rows of b": lambda: lp.solve(EYE, np.ones(4)),
    "scalar b": lambda: lp.solve(EYE, 1.0),
    "batches": lambda: lp.solve(np.ones((2, 3, 3)), np.ones((4, 3, 1))),
    "rows of b in lstsq": lambda: lp.lstsq(EYE, np.ones((2, 2))),
    "NaN rcond": lambda: lp.lstsq(EYE, EYE, np.nan),
    "mode": lambda: lp.qr(EYE, "thin"),
    "UPLO": lambda: lp.eigh(EYE, "lower"),
    "subset too high": lambda: lp.eigh(EYE, subset=(0, 4)),
    "subset negative": lambda: lp.eigh(EYE, subset=(-1, 2)),
    "subset past 64 bits": lambda: lp.eigh(EYE, subset=(1, 10**30)),
    "subset reversed": lambda: lp.eigvalsh(EYE, subset=(2, 1)),
    "subset of three": lambda: lp.eigh(EYE, subset=(0, 1, 2)),
    "trans": lambda: lp.lu_solve(lp.lu_factor(EYE), EYE, trans=3),
    "pivot too high": lambda: lp.lu_solve((EYE, [0, 1, 3]), EYE),
    "pivot negative": lambda: lp.lu_solve((EYE, [-1, 1, 2]), EYE),
    "too few pivots": lambda: lp.lu_solve((EYE, [0, 1]), EYE),
    "rcond and rtol": lambda: lp.pinv(EYE, 0.1, rtol=0.1),
    "shape of rcond": lambda: lp.pinv(np.ones((2, 3, 3)), [0.1, 0.2, 0.3]),
    "hermitian but not square": lambda: lp.svd(np.ones((3, 2)), hermitian=True),
}


@pytest.mark.parametrize("call", BAD_CALLS.values(), ids=BAD_CALLS)
def test_arguments_that_make_no_sense_are_value_errors(call):
    with pytest.raises(ValueError, match=r"\w") as caught:
        call()
    assert caught.type is ValueError


def test_indices_must_be_integers():
    with pytest.raises(TypeError, match="pivots"):
        lp.lu_solve((EYE, np.arange(3.0)), EYE)
    with pytest.raises(TypeError, match="integer"):
        lp.eigh(EYE, subset=(0.5, 2))


def test_a_compressed_matrix_is_not_taken_for_an_array():
    h = lp.HMatrix.from_kernel(np.arange(3.0), "gaussian", length=1)
    for matrix in (h, lp.BlockMatrix((3, 3), [(0, 0, np.eye(3))])):
        with pytest.raises(TypeError, match=f"not a {type(matrix).__name__}.*to_dense"):
            lp.eigh(matrix)
