module TESTS
  use TYPED
  use lapilli, only: lapilli_leaf_at
  implicit none
  integer(lapilli_int), parameter :: n = 2, one = 1, none = 0
  SCALAR, parameter :: given(n, n) = reshape([5, 3, 3, 5], [n, n])
  SCALAR, parameter :: inverse(n, n) = reshape([5, -3, -3, 5], [n, n])/16.0
  ! Its solution is (1, 0).
  SCALAR, parameter :: rhs(n) = [5, 3]

contains

  subroutine expect(line, status, wanted)
    integer, intent(in) :: line
    integer(lapilli_int), intent(in) :: status
    integer, intent(in) :: wanted
    if (status == wanted) return
    print *, 'line', line, 'returned', status, last_error()
    error stop
  end subroutine

  subroutine expect_near(line, errors)
    integer, intent(in) :: line
    real(real_kind), intent(in) :: errors(:)
    call expect(line, count(.not. errors < 1e-4, kind=lapilli_int), 0)
  end subroutine

#define SUCCEEDS(status) call expect(__LINE__, status, 0)
#define VANISHES(difference) call expect_near(__LINE__, [abs(difference)])

  subroutine test(context)
    type(c_ptr), intent(in) :: context
    call test_dense(context)
    call test_matrices(context)
    call test_factors(context)
  end subroutine

  subroutine test_dense(context)
    type(c_ptr), intent(in) :: context
    SCALAR :: a(n, n), b(n), u(n, n), v(n, n), tau(n), w(n)
    real(real_kind) :: d(n), e(n)
    integer(lapilli_int) :: pivots(n), m
    character(5) :: word

    word = 'Lower'
    a = given; b = rhs
    SUCCEEDS(potrf(context, word(1:1), n, a, n))
    SUCCEEDS(potrs(context, word, n, one, a, n, b, n))
    SUCCEEDS(potri(context, 'L', n, a, n))
    VANISHES(b - (/1, 0/))
    VANISHES(a(:, 1) - inverse(:, 1))
    a = given; b = rhs
    SUCCEEDS(posv(context, 'U', n, one, a, n, b, n))
    VANISHES(b - (/1, 0/))
    call expect(__LINE__, potrf(context, 'L', n, a, one), -4)

    a = given; b = rhs
    SUCCEEDS(getrf(context, n, n, a, n, pivots))
    SUCCEEDS(getrs(context, 'T', n, one, a, n, pivots, b, n))
    SUCCEEDS(getri(context, n, a, n, pivots))
    VANISHES(b - (/1, 0/))
    VANISHES(a - inverse)
    a = given; b = rhs
    SUCCEEDS(gesv(context, n, one, a, n, pivots, b, n))
    VANISHES(b - (/1, 0/))
    a = given; b = rhs
    SUCCEEDS(gels(context, 'N', n, n, one, a, n, b, n))
    VANISHES(b - (/1, 0/))
    b = rhs
    SUCCEEDS(gelsd(context, n, n, one, given, n, b, n, d, 0.5_real_kind, m))
    call expect(__LINE__, m, 1)
    VANISHES(d - (/8, 2/))
    VANISHES(b - 0.5)
    a = given
    SUCCEEDS(geqrf(context, n, n, a, n, tau))
    SUCCEEDS(ungqr(context, n, n, n, a, n, tau))
    VANISHES(a(:, 1) + rhs/sqrt(34.0))

    a = given
    SUCCEEDS(hetrd(context, 'L', n, a, n, d, e, tau))
    VANISHES(d - abs(e(1)) - 2)
    a = given
    SUCCEEDS(heevd(context, 'V', 'U', n, a, n, d))
    VANISHES(d - (/2, 8/))
    a = given
    SUCCEEDS(heevx(context, 'V', 'V', 'L', n, a, n, d(1) + 1, d(2) + 1, none, none, m, e, v, n))
    call expect(__LINE__, m, 1)
    VANISHES(matmul(given, v(:, 1)) - e(1)*v(:, 1))
    u = inverse
    SUCCEEDS(hegvx(context, one, 'N', 'I', 'L', n, a, n, u, n, d(1), d(1), n, n, m, e, v, n))
    VANISHES(e(1)/64 - m)
    u = inverse
    SUCCEEDS(hegvd(context, one, 'V', 'U', n, a, n, u, n, d))
    VANISHES(d/(/4, 64/) - 1)
    b = rhs
    SUCCEEDS(trtrs(context, 'L', 'N', 'N', n, one, given, n, b, n))
    VANISHES(b - (/1, 0/))
    a = given
#if IS_COMPLEX
    SUCCEEDS(geev(context, 'N', 'V', n, a, n, w, u, one, v, n))
#else
    SUCCEEDS(geev(context, 'N', 'V', n, a, n, w, e, u, one, v, n))
#endif
    VANISHES(matmul(given, v(:, 2)) - w(2)*v(:, 2))
    VANISHES(product(w) - 16)
    a = given
    SUCCEEDS(gesvd(context, 'A', 'S', n, n, a, n, d, u, n, v, n))
    VANISHES(matmul(u*spread(d, 1, n), v) - given)
  end subroutine

  function entry(i, j)
    integer, intent(in) :: i, j
    SCALAR :: entry
    entry = given(i, j) + i - j
  end function

  subroutine test_matrices(context)
    type(c_ptr), intent(in) :: context
    SCALAR, target :: room(4, 3)
    SCALAR :: x(n)
    type(c_ptr) :: matrix
    real(c_float + c_double - real_kind), target, save :: other_type(2, 2) = 1
    type(lapilli_leaf) :: leaves(2)
    real(c_double) :: points(1, n), residual
    integer(lapilli_int) :: rows, status

    ! Blocks of a larger array: 0 1 / 0 2, and the product of (1, 2) and (3, 4).
    room = reshape([1, 2, 0, 0, 3, 4, 0, 0, 0, 0, 0, 0], shape(room))
    leaves(1) = lapilli_leaf_at(1, 2, room(1:2, 1:1))
    leaves(2) = lapilli_leaf_at(1, 1, room(1:2, 1:1), room(1:2, 2:2), transv='T')
    SUCCEEDS(matrix_from_leaves(context, n, n, leaves, matrix, balance=.true.))
    SUCCEEDS(lapilli_matrix_size(matrix, m=rows))
    SUCCEEDS(matrix_multiply(matrix, 'N', one, rhs, rows, x, n))
    VANISHES(x - (/30, 60/))
    call lapilli_matrix_destroy(matrix)
    leaves(1) = lapilli_leaf_at(1, 1, room(1:2, 1:2), transu='T')
    SUCCEEDS(matrix_from_leaves(context, n, n, leaves(1:1), matrix))
    SUCCEEDS(matrix_multiply(matrix, 'N', one, rhs, n, x, n))
    VANISHES(x - (/11, 27/))
    call lapilli_matrix_destroy(matrix)
    leaves(1) = lapilli_leaf_at(1, 1, room(1:3:2, 1:2))
    call expect(__LINE__, matrix_from_leaves(context, n, n, leaves(1:1), matrix), -1004)
    leaves(1) = lapilli_leaf_at(1, 1, room(1:2, 1:1), room(1:2, 1:2))
    call expect(__LINE__, matrix_from_leaves(context, n, n, leaves(1:1), matrix), -1004)
    leaves(1) = lapilli_leaf_at(1, 1, room(1:2, 1:2))
    leaves(2) = lapilli_leaf_at(1, 1, other_type)
    call expect(__LINE__, matrix_from_leaves(context, n, n, leaves, matrix), -1004)

    points(1, :) = [0, 1]
    SUCCEEDS(matrix_from_entries(context, points, points, entry, 1d-6, matrix))
    SUCCEEDS(matrix_solve(matrix, 'G', one, rhs, n, x, n, 0d0, none, residual=residual))
    VANISHES(17*x - (/19, -5/))
    call lapilli_matrix_destroy(matrix)
    status = matrix_from_entries(context, points, points, entry, 1d-6, matrix, plus_rows=[2], &
                                 plus_cols=[1], plus_values=room(2:2, 1))
    SUCCEEDS(status)
    SUCCEEDS(matrix_multiply(matrix, 'N', one, x, n, room(:, 3), n))
    VANISHES(room(1:2, 3) - rhs - (/0, 2/)*x(1))
    call lapilli_matrix_destroy(matrix)
  end subroutine

  function scaled_identity(i, j, user)
    integer, intent(in) :: i, j
    class(*), intent(inout) :: user
    SCALAR :: scaled_identity
    scaled_identity = 0
    select type (user)
    type is (integer)
      if (i == j) scaled_identity = user
    end select
  end function

  subroutine test_factors(context)
    type(c_ptr), intent(in) :: context
    integer(lapilli_int) :: status, iterations
    integer :: diagonal
    real(kind(0d0)) :: points(1, 2), value
    type(c_ptr) :: matrix, factors
    type(lapilli_solve_options) :: options
    SCALAR :: x(n), sign

    points(1, :) = [0, 1]
    diagonal = 4
    status = matrix_from_entries_with(context, points, points, scaled_identity, diagonal, 1d-6, &
                                      matrix)
    SUCCEEDS(status)
    SUCCEEDS(matrix_logdet(matrix, value, sign=sign))
    VANISHES(sign*real(exp(value), real_kind) - 16)
    SUCCEEDS(matrix_sample(matrix, one, one, x, n))
    call expect(__LINE__, lapilli_matrix_factor(matrix, 0d0, factors), 0)
    SUCCEEDS(factors_solve(factors, one, rhs, n, x, n))
    VANISHES(4*x - rhs)
    options = lapilli_solve_options(method='C', has_guess=1, factors=factors)
    SUCCEEDS(matrix_solve_with(matrix, options, one, rhs, n, x, n, iterations))
    call expect(__LINE__, iterations, 0)
    call lapilli_factors_destroy(factors)
    call lapilli_matrix_destroy(matrix)
  end subroutine

end module
#undef SUCCEEDS
#undef VANISHES
#undef TESTS
#undef TYPED
