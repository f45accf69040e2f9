! The routines that take options, which as in LAPACK are strings of which the first letter counts.

integer(lapilli_int) function potrf(context, uplo, n, a, lda)
  type(c_ptr), intent(in) :: context
  character(*), intent(in) :: uplo
  integer(c_int64_t), intent(in) :: n, lda
  SCALAR, intent(inout) :: a(*)
  potrf = potrf_in_c(context, letter(uplo), n, a, lda)
end function

integer(lapilli_int) function potrs(context, uplo, n, nrhs, a, lda, b, ldb)
  type(c_ptr), intent(in) :: context
  character(*), intent(in) :: uplo
  integer(c_int64_t), intent(in) :: n, nrhs, lda, ldb
  SCALAR, intent(in) :: a(*)
  SCALAR, intent(inout) :: b(*)
  potrs = potrs_in_c(context, letter(uplo), n, nrhs, a, lda, b, ldb)
end function

integer(lapilli_int) function posv(context, uplo, n, nrhs, a, lda, b, ldb)
  type(c_ptr), intent(in) :: context
  character(*), intent(in) :: uplo
  integer(c_int64_t), intent(in) :: n, nrhs, lda, ldb
  SCALAR, intent(inout) :: a(*), b(*)
  posv = posv_in_c(context, letter(uplo), n, nrhs, a, lda, b, ldb)
end function

integer(lapilli_int) function potri(context, uplo, n, a, lda)
  type(c_ptr), intent(in) :: context
  character(*), intent(in) :: uplo
  integer(c_int64_t), intent(in) :: n, lda
  SCALAR, intent(inout) :: a(*)
  potri = potri_in_c(context, letter(uplo), n, a, lda)
end function

integer(lapilli_int) function getrs(context, trans, n, nrhs, a, lda, ipiv, b, ldb)
  type(c_ptr), intent(in) :: context
  character(*), intent(in) :: trans
  integer(c_int64_t), intent(in) :: n, nrhs, lda, ldb
  SCALAR, intent(in) :: a(*)
  integer(c_int64_t), intent(in) :: ipiv(*)
  SCALAR, intent(inout) :: b(*)
  getrs = getrs_in_c(context, letter(trans), n, nrhs, a, lda, ipiv, b, ldb)
end function

integer(lapilli_int) function gels(context, trans, m, n, nrhs, a, lda, b, ldb)
  type(c_ptr), intent(in) :: context
  character(*), intent(in) :: trans
  integer(c_int64_t), intent(in) :: m, n, nrhs, lda, ldb
  SCALAR, intent(inout) :: a(*), b(*)
  gels = gels_in_c(context, letter(trans), m, n, nrhs, a, lda, b, ldb)
end function

integer(lapilli_int) function hetrd(context, uplo, n, a, lda, d, e, tau)
  type(c_ptr), intent(in) :: context
  character(*), intent(in) :: uplo
  integer(c_int64_t), intent(in) :: n, lda
  SCALAR, intent(inout) :: a(*)
  real(real_kind), intent(out) :: d(*), e(*)
  SCALAR, intent(out) :: tau(*)
  hetrd = hetrd_in_c(context, letter(uplo), n, a, lda, d, e, tau)
end function

integer(lapilli_int) function heevd(context, jobz, uplo, n, a, lda, w)
  type(c_ptr), intent(in) :: context
  character(*), intent(in) :: jobz, uplo
  integer(c_int64_t), intent(in) :: n, lda
  SCALAR, intent(inout) :: a(*)
  real(real_kind), intent(out) :: w(*)
  heevd = heevd_in_c(context, letter(jobz), letter(uplo), n, a, lda, w)
end function

integer(lapilli_int) function heevx(context, jobz, range, uplo, n, a, lda, vl, vu, il, iu, m, &
    w, z, ldz)
  type(c_ptr), intent(in) :: context
  character(*), intent(in) :: jobz, range, uplo
  integer(c_int64_t), intent(in) :: n, lda, il, iu, ldz
  SCALAR, intent(in) :: a(*)
  real(real_kind), intent(in) :: vl, vu
  integer(c_int64_t), intent(out) :: m
  real(real_kind), intent(out) :: w(*)
  SCALAR, intent(inout) :: z(*)
  heevx = heevx_in_c(context, letter(jobz), letter(range), letter(uplo), n, a, lda, vl, vu, il, &
    iu, m, w, z, ldz)
end function

integer(lapilli_int) function hegvd(context, itype, jobz, uplo, n, a, lda, b, ldb, w)
  type(c_ptr), intent(in) :: context
  character(*), intent(in) :: jobz, uplo
  integer(c_int64_t), intent(in) :: itype, n, lda, ldb
  SCALAR, intent(inout) :: a(*), b(*)
  real(real_kind), intent(out) :: w(*)
  hegvd = hegvd_in_c(context, itype, letter(jobz), letter(uplo), n, a, lda, b, ldb, w)
end function

integer(lapilli_int) function hegvx(context, itype, jobz, range, uplo, n, a, lda, b, ldb, vl, &
    vu, il, iu, m, w, z, ldz)
  type(c_ptr), intent(in) :: context
  character(*), intent(in) :: jobz, range, uplo
  integer(c_int64_t), intent(in) :: itype, n, lda, ldb, il, iu, ldz
  SCALAR, intent(in) :: a(*)
  SCALAR, intent(inout) :: b(*)
  real(real_kind), intent(in) :: vl, vu
  integer(c_int64_t), intent(out) :: m
  real(real_kind), intent(out) :: w(*)
  SCALAR, intent(inout) :: z(*)
  hegvx = hegvx_in_c(context, itype, letter(jobz), letter(range), letter(uplo), n, a, lda, b, &
    ldb, vl, vu, il, iu, m, w, z, ldz)
end function

integer(lapilli_int) function trtrs(context, uplo, trans, diag, n, nrhs, a, lda, b, ldb)
  type(c_ptr), intent(in) :: context
  character(*), intent(in) :: uplo, trans, diag
  integer(c_int64_t), intent(in) :: n, nrhs, lda, ldb
  SCALAR, intent(in) :: a(*)
  SCALAR, intent(inout) :: b(*)
  trtrs = trtrs_in_c(context, letter(uplo), letter(trans), letter(diag), n, nrhs, a, lda, b, &
    ldb)
end function

#if IS_COMPLEX
integer(lapilli_int) function geev(context, jobvl, jobvr, n, a, lda, w, vl, ldvl, vr, ldvr)
  type(c_ptr), intent(in) :: context
  character(*), intent(in) :: jobvl, jobvr
  integer(c_int64_t), intent(in) :: n, lda, ldvl, ldvr
  SCALAR, intent(inout) :: a(*), vl(*), vr(*)
  SCALAR, intent(out) :: w(*)
  geev = geev_in_c(context, letter(jobvl), letter(jobvr), n, a, lda, w, vl, ldvl, vr, ldvr)
end function
#else
integer(lapilli_int) function geev(context, jobvl, jobvr, n, a, lda, wr, wi, vl, ldvl, vr, ldvr)
  type(c_ptr), intent(in) :: context
  character(*), intent(in) :: jobvl, jobvr
  integer(c_int64_t), intent(in) :: n, lda, ldvl, ldvr
  SCALAR, intent(inout) :: a(*), vl(*), vr(*)
  real(real_kind), intent(out) :: wr(*), wi(*)
  geev = geev_in_c(context, letter(jobvl), letter(jobvr), n, a, lda, wr, wi, vl, ldvl, vr, ldvr)
end function
#endif

integer(lapilli_int) function gesvd(context, jobu, jobvt, m, n, a, lda, s, u, ldu, vt, ldvt)
  type(c_ptr), intent(in) :: context
  character(*), intent(in) :: jobu, jobvt
  integer(c_int64_t), intent(in) :: m, n, lda, ldu, ldvt
  SCALAR, intent(inout) :: a(*), u(*), vt(*)
  real(real_kind), intent(out) :: s(*)
  gesvd = gesvd_in_c(context, letter(jobu), letter(jobvt), m, n, a, lda, s, u, ldu, vt, ldvt)
end function

integer(lapilli_int) function matrix_multiply(matrix, trans, nrhs, x, ldx, y, ldy)
  type(c_ptr), intent(in) :: matrix
  character(*), intent(in) :: trans
  integer(c_int64_t), intent(in) :: nrhs, ldx, ldy
  SCALAR, intent(in) :: x(*)
  SCALAR, intent(inout) :: y(*)
  matrix_multiply = matrix_multiply_in_c(matrix, letter(trans), nrhs, x, ldx, y, ldy)
end function

integer(lapilli_int) function matrix_solve(matrix, method, nrhs, b, ldb, x, ldx, tol, maxiter, &
    iterations, residual)
  type(c_ptr), intent(in) :: matrix
  character(*), intent(in) :: method
  integer(c_int64_t), intent(in) :: nrhs, ldb, ldx, maxiter
  SCALAR, intent(in) :: b(*)
  SCALAR, intent(inout) :: x(*)
  real(c_double), intent(in) :: tol
  integer(c_int64_t), intent(out), optional :: iterations
  real(c_double), intent(out), optional :: residual
  matrix_solve = matrix_solve_in_c(matrix, letter(method), nrhs, b, ldb, x, ldx, tol, maxiter, &
      iterations, residual)
end function
