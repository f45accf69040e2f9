! The functions of <lapilli/lapilli.h> for one scalar type. Arrays have one axis, so that a caller's
! may have any.

interface
  integer(c_int64_t) function potrf_in_c(context, uplo, n, a, lda) &
      bind(c, name=PREFIX//'potrf')
    import
    type(c_ptr), value :: context
    integer(c_signed_char), value :: uplo
    integer(c_int64_t), value :: n, lda
    SCALAR, intent(inout) :: a(*)
  end function

  integer(c_int64_t) function potrs_in_c(context, uplo, n, nrhs, a, lda, b, ldb) &
      bind(c, name=PREFIX//'potrs')
    import
    type(c_ptr), value :: context
    integer(c_signed_char), value :: uplo
    integer(c_int64_t), value :: n, nrhs, lda, ldb
    SCALAR, intent(in) :: a(*)
    SCALAR, intent(inout) :: b(*)
  end function

  integer(c_int64_t) function posv_in_c(context, uplo, n, nrhs, a, lda, b, ldb) &
      bind(c, name=PREFIX//'posv')
    import
    type(c_ptr), value :: context
    integer(c_signed_char), value :: uplo
    integer(c_int64_t), value :: n, nrhs, lda, ldb
    SCALAR, intent(inout) :: a(*), b(*)
  end function

  integer(c_int64_t) function potri_in_c(context, uplo, n, a, lda) &
      bind(c, name=PREFIX//'potri')
    import
    type(c_ptr), value :: context
    integer(c_signed_char), value :: uplo
    integer(c_int64_t), value :: n, lda
    SCALAR, intent(inout) :: a(*)
  end function

  integer(c_int64_t) function getrf(context, m, n, a, lda, ipiv) &
      bind(c, name=PREFIX//'getrf')
    import
    type(c_ptr), value :: context
    integer(c_int64_t), value :: m, n, lda
    SCALAR, intent(inout) :: a(*)
    integer(c_int64_t), intent(out) :: ipiv(*)
  end function

  integer(c_int64_t) function getrs_in_c(context, trans, n, nrhs, a, lda, ipiv, b, ldb) &
      bind(c, name=PREFIX//'getrs')
    import
    type(c_ptr), value :: context
    integer(c_signed_char), value :: trans
    integer(c_int64_t), value :: n, nrhs, lda, ldb
    SCALAR, intent(in) :: a(*)
    integer(c_int64_t), intent(in) :: ipiv(*)
    SCALAR, intent(inout) :: b(*)
  end function

  integer(c_int64_t) function gesv(context, n, nrhs, a, lda, ipiv, b, ldb) &
      bind(c, name=PREFIX//'gesv')
    import
    type(c_ptr), value :: context
    integer(c_int64_t), value :: n, nrhs, lda, ldb
    SCALAR, intent(inout) :: a(*), b(*)
    integer(c_int64_t), intent(out) :: ipiv(*)
  end function

  integer(c_int64_t) function getri(context, n, a, lda, ipiv) &
      bind(c, name=PREFIX//'getri')
    import
    type(c_ptr), value :: context
    integer(c_int64_t), value :: n, lda
    SCALAR, intent(inout) :: a(*)
    integer(c_int64_t), intent(in) :: ipiv(*)
  end function

  integer(c_int64_t) function gels_in_c(context, trans, m, n, nrhs, a, lda, b, ldb) &
      bind(c, name=PREFIX//'gels')
    import
    type(c_ptr), value :: context
    integer(c_signed_char), value :: trans
    integer(c_int64_t), value :: m, n, nrhs, lda, ldb
    SCALAR, intent(inout) :: a(*), b(*)
  end function

  integer(c_int64_t) function gelsd(context, m, n, nrhs, a, lda, b, ldb, s, rcond, rank) &
      bind(c, name=PREFIX//'gelsd')
    import
    type(c_ptr), value :: context
    integer(c_int64_t), value :: m, n, nrhs, lda, ldb
    SCALAR, intent(in) :: a(*)
    SCALAR, intent(inout) :: b(*)
    real(real_kind), intent(out) :: s(*)
    real(real_kind), value :: rcond
    integer(c_int64_t), intent(out) :: rank
  end function

  integer(c_int64_t) function geqrf(context, m, n, a, lda, tau) &
      bind(c, name=PREFIX//'geqrf')
    import
    type(c_ptr), value :: context
    integer(c_int64_t), value :: m, n, lda
    SCALAR, intent(inout) :: a(*)
    SCALAR, intent(out) :: tau(*)
  end function

  integer(c_int64_t) function ungqr(context, m, n, k, a, lda, tau) &
      bind(c, name=PREFIX//merge('ungqr', 'orgqr', IS_COMPLEX == 1))
    import
    type(c_ptr), value :: context
    integer(c_int64_t), value :: m, n, k, lda
    SCALAR, intent(inout) :: a(*)
    SCALAR, intent(in) :: tau(*)
  end function

  integer(c_int64_t) function hetrd_in_c(context, uplo, n, a, lda, d, e, tau) &
      bind(c, name=PREFIX//merge('hetrd', 'sytrd', IS_COMPLEX == 1))
    import
    type(c_ptr), value :: context
    integer(c_signed_char), value :: uplo
    integer(c_int64_t), value :: n, lda
    SCALAR, intent(inout) :: a(*)
    real(real_kind), intent(out) :: d(*), e(*)
    SCALAR, intent(out) :: tau(*)
  end function

  integer(c_int64_t) function heevd_in_c(context, jobz, uplo, n, a, lda, w) &
      bind(c, name=PREFIX//merge('heevd', 'syevd', IS_COMPLEX == 1))
    import
    type(c_ptr), value :: context
    integer(c_signed_char), value :: jobz, uplo
    integer(c_int64_t), value :: n, lda
    SCALAR, intent(inout) :: a(*)
    real(real_kind), intent(out) :: w(*)
  end function

  integer(c_int64_t) function heevx_in_c(context, jobz, range, uplo, n, a, lda, vl, vu, il, iu, &
      m, w, z, ldz) &
      bind(c, name=PREFIX//merge('heevx', 'syevx', IS_COMPLEX == 1))
    import
    type(c_ptr), value :: context
    integer(c_signed_char), value :: jobz, range, uplo
    integer(c_int64_t), value :: n, lda, il, iu, ldz
    SCALAR, intent(in) :: a(*)
    real(real_kind), value :: vl, vu
    integer(c_int64_t), intent(out) :: m
    real(real_kind), intent(out) :: w(*)
    SCALAR, intent(inout) :: z(*)
  end function

  integer(c_int64_t) function hegvd_in_c(context, itype, jobz, uplo, n, a, lda, b, ldb, w) &
      bind(c, name=PREFIX//merge('hegvd', 'sygvd', IS_COMPLEX == 1))
    import
    type(c_ptr), value :: context
    integer(c_signed_char), value :: jobz, uplo
    integer(c_int64_t), value :: itype, n, lda, ldb
    SCALAR, intent(inout) :: a(*), b(*)
    real(real_kind), intent(out) :: w(*)
  end function

  integer(c_int64_t) function hegvx_in_c(context, itype, jobz, range, uplo, n, a, lda, b, ldb, &
      vl, vu, il, iu, m, w, z, ldz) &
      bind(c, name=PREFIX//merge('hegvx', 'sygvx', IS_COMPLEX == 1))
    import
    type(c_ptr), value :: context
    integer(c_signed_char), value :: jobz, range, uplo
    integer(c_int64_t), value :: itype, n, lda, ldb, il, iu, ldz
    SCALAR, intent(in) :: a(*)
    SCALAR, intent(inout) :: b(*)
    real(real_kind), value :: vl, vu
    integer(c_int64_t), intent(out) :: m
    real(real_kind), intent(out) :: w(*)
    SCALAR, intent(inout) :: z(*)
  end function

  integer(c_int64_t) function trtrs_in_c(context, uplo, trans, diag, n, nrhs, a, lda, b, ldb) &
      bind(c, name=PREFIX//'trtrs')
    import
    type(c_ptr), value :: context
    integer(c_signed_char), value :: uplo, trans, diag
    integer(c_int64_t), value :: n, nrhs, lda, ldb
    SCALAR, intent(in) :: a(*)
    SCALAR, intent(inout) :: b(*)
  end function

#if IS_COMPLEX
  integer(c_int64_t) function geev_in_c(context, jobvl, jobvr, n, a, lda, w, vl, ldvl, vr, ldvr) &
      bind(c, name=PREFIX//'geev')
    import
    type(c_ptr), value :: context
    integer(c_signed_char), value :: jobvl, jobvr
    integer(c_int64_t), value :: n, lda, ldvl, ldvr
    SCALAR, intent(inout) :: a(*), vl(*), vr(*)
    SCALAR, intent(out) :: w(*)
  end function
#else
  integer(c_int64_t) function geev_in_c(context, jobvl, jobvr, n, a, lda, wr, wi, vl, ldvl, vr, &
      ldvr) &
      bind(c, name=PREFIX//'geev')
    import
    type(c_ptr), value :: context
    integer(c_signed_char), value :: jobvl, jobvr
    integer(c_int64_t), value :: n, lda, ldvl, ldvr
    SCALAR, intent(inout) :: a(*), vl(*), vr(*)
    real(real_kind), intent(out) :: wr(*), wi(*)
  end function
#endif

  integer(c_int64_t) function gesvd_in_c(context, jobu, jobvt, m, n, a, lda, s, u, ldu, vt, &
      ldvt) &
      bind(c, name=PREFIX//'gesvd')
    import
    type(c_ptr), value :: context
    integer(c_signed_char), value :: jobu, jobvt
    integer(c_int64_t), value :: m, n, lda, ldu, ldvt
    SCALAR, intent(inout) :: a(*), u(*), vt(*)
    real(real_kind), intent(out) :: s(*)
  end function

  integer(c_int64_t) function from_leaves_in_c(context, m, n, count, leaves, balance, matrix) &
      bind(c, name=PREFIX//'matrix_from_leaves')
    import
    type(c_ptr), value :: context
    integer(c_int64_t), value :: m, n, count
    type(lapilli_leaf), intent(in) :: leaves(*)
    integer(c_int), value :: balance
    type(c_ptr), intent(out) :: matrix
  end function

  integer(c_int64_t) function from_entries_in_c(context, m, n, dim, row_points, col_points, &
                                                entries, user, tol, symmetric, count, rows, cols, &
                                                values, matrix) &
      bind(c, name=PREFIX//'matrix_from_entries_plus')
    import
    type(c_ptr), value :: context, user
    integer(c_int64_t), value :: m, n, dim
    real(c_double), intent(in) :: row_points(*), col_points(*)
    type(c_funptr), value :: entries
    real(c_double), value :: tol
    integer(c_int), value :: symmetric
    integer(c_int64_t), value :: count
    integer(c_int64_t), intent(in) :: rows(*), cols(*)
    SCALAR, intent(in) :: values(*)
    type(c_ptr), intent(out) :: matrix
  end function

  integer(c_int64_t) function matrix_multiply_in_c(matrix, trans, nrhs, x, ldx, y, ldy) &
      bind(c, name=PREFIX//'matrix_multiply')
    import
    type(c_ptr), value :: matrix
    integer(c_signed_char), value :: trans
    integer(c_int64_t), value :: nrhs, ldx, ldy
    SCALAR, intent(in) :: x(*)
    SCALAR, intent(inout) :: y(*)
  end function

  integer(c_int64_t) function matrix_solve_in_c(matrix, method, nrhs, b, ldb, x, ldx, tol, &
      maxiter, iterations, residual) &
      bind(c, name=PREFIX//'matrix_solve')
    import
    type(c_ptr), value :: matrix
    integer(c_signed_char), value :: method
    integer(c_int64_t), value :: nrhs, ldb, ldx, maxiter
    SCALAR, intent(in) :: b(*)
    SCALAR, intent(inout) :: x(*)
    real(c_double), value :: tol
    integer(c_int64_t), intent(out), optional :: iterations
    real(c_double), intent(out), optional :: residual
  end function

  integer(c_int64_t) function matrix_solve_with(matrix, options, nrhs, b, ldb, x, ldx, &
      iterations, residual) &
      bind(c, name=PREFIX//'matrix_solve_with')
    import
    type(c_ptr), value :: matrix
    type(lapilli_solve_options), intent(in) :: options
    integer(c_int64_t), value :: nrhs, ldb, ldx
    SCALAR, intent(in) :: b(*)
    SCALAR, intent(inout) :: x(*)
    integer(c_int64_t), intent(out), optional :: iterations
    real(c_double), intent(out), optional :: residual
  end function

  integer(c_int64_t) function matrix_logdet(matrix, value, error, sign) &
      bind(c, name=PREFIX//'matrix_logdet')
    import
    type(c_ptr), value :: matrix
    real(c_double), intent(out), optional :: value, error
    SCALAR, intent(out), optional :: sign
  end function

  integer(c_int64_t) function matrix_sample(matrix, count, seed, x, ldx) &
      bind(c, name=PREFIX//'matrix_sample')
    import
    type(c_ptr), value :: matrix
    integer(c_int64_t), value :: count, seed, ldx
    SCALAR, intent(inout) :: x(*)
  end function

  integer(c_int64_t) function factors_solve(factors, nrhs, b, ldb, x, ldx) &
      bind(c, name=PREFIX//'factors_solve')
    import
    type(c_ptr), value :: factors
    integer(c_int64_t), value :: nrhs, ldb, ldx
    SCALAR, intent(in) :: b(*)
    SCALAR, intent(inout) :: x(*)
  end function
end interface
