! Lapilli for Fortran 2018. docs/c-and-fortran.md describes it.
module lapilli
  use, intrinsic :: iso_c_binding, only: c_null_ptr, c_ptr
  use lapilli_base, only: &
    lapilli_int, lapilli_leaf, lapilli_dense, lapilli_error_memory, lapilli_error_device, &
    lapilli_error_non_finite, lapilli_error_invalid, lapilli_error_no_convergence, &
    lapilli_error_callback, lapilli_error_rank, lapilli_error_other, &
    lapilli_context_create => create_context, lapilli_context_destroy, &
    lapilli_context_set_stream, lapilli_context_stats, lapilli_matrix_destroy, &
    lapilli_solve_options, lapilli_matrix_factor, lapilli_factors_size, lapilli_factors_destroy, &
    lapilli_matrix_size, lapilli_last_error => last_error, lapilli_version => version
  use lapilli_s, only: &
    lapilli_leaf_at, lapilli_spotrf => potrf, lapilli_spotrs => potrs, lapilli_sposv => posv, &
    lapilli_spotri => potri, lapilli_sgetrf => getrf, lapilli_sgetrs => getrs, &
    lapilli_sgesv => gesv, lapilli_sgetri => getri, lapilli_sgels => gels, &
    lapilli_sgeqrf => geqrf, lapilli_sorgqr => ungqr, lapilli_ssytrd => hetrd, &
    lapilli_ssyevd => heevd, lapilli_sgeev => geev, lapilli_sgesvd => gesvd, &
    lapilli_ssyevx => heevx, lapilli_ssygvd => hegvd, lapilli_ssygvx => hegvx, &
    lapilli_strtrs => trtrs, lapilli_smatrix_from_leaves => matrix_from_leaves, &
    lapilli_sgelsd => gelsd, lapilli_smatrix_from_entries => matrix_from_entries, &
    lapilli_smatrix_from_entries_with => matrix_from_entries_with, &
    lapilli_smatrix_solve_with => matrix_solve_with, lapilli_sfactors_solve => factors_solve, &
    lapilli_smatrix_logdet => matrix_logdet, lapilli_smatrix_sample => matrix_sample, &
    lapilli_smatrix_multiply => matrix_multiply, lapilli_smatrix_solve => matrix_solve
  use lapilli_d, only: &
    lapilli_leaf_at, lapilli_dpotrf => potrf, lapilli_dpotrs => potrs, lapilli_dposv => posv, &
    lapilli_dpotri => potri, lapilli_dgetrf => getrf, lapilli_dgetrs => getrs, &
    lapilli_dgesv => gesv, lapilli_dgetri => getri, lapilli_dgels => gels, &
    lapilli_dgeqrf => geqrf, lapilli_dorgqr => ungqr, lapilli_dsytrd => hetrd, &
    lapilli_dsyevd => heevd, lapilli_dgeev => geev, lapilli_dgesvd => gesvd, &
    lapilli_dsyevx => heevx, lapilli_dsygvd => hegvd, lapilli_dsygvx => hegvx, &
    lapilli_dtrtrs => trtrs, lapilli_dmatrix_from_leaves => matrix_from_leaves, &
    lapilli_dgelsd => gelsd, lapilli_dmatrix_from_entries => matrix_from_entries, &
    lapilli_dmatrix_from_entries_with => matrix_from_entries_with, &
    lapilli_dmatrix_solve_with => matrix_solve_with, lapilli_dfactors_solve => factors_solve, &
    lapilli_dmatrix_logdet => matrix_logdet, lapilli_dmatrix_sample => matrix_sample, &
    lapilli_dmatrix_multiply => matrix_multiply, lapilli_dmatrix_solve => matrix_solve
  use lapilli_c, only: &
    lapilli_leaf_at, lapilli_cpotrf => potrf, lapilli_cpotrs => potrs, lapilli_cposv => posv, &
    lapilli_cpotri => potri, lapilli_cgetrf => getrf, lapilli_cgetrs => getrs, &
    lapilli_cgesv => gesv, lapilli_cgetri => getri, lapilli_cgels => gels, &
    lapilli_cgeqrf => geqrf, lapilli_cungqr => ungqr, lapilli_chetrd => hetrd, &
    lapilli_cheevd => heevd, lapilli_cgeev => geev, lapilli_cgesvd => gesvd, &
    lapilli_cheevx => heevx, lapilli_chegvd => hegvd, lapilli_chegvx => hegvx, &
    lapilli_ctrtrs => trtrs, lapilli_cmatrix_from_leaves => matrix_from_leaves, &
    lapilli_cgelsd => gelsd, lapilli_cmatrix_from_entries => matrix_from_entries, &
    lapilli_cmatrix_from_entries_with => matrix_from_entries_with, &
    lapilli_cmatrix_solve_with => matrix_solve_with, lapilli_cfactors_solve => factors_solve, &
    lapilli_cmatrix_logdet => matrix_logdet, lapilli_cmatrix_sample => matrix_sample, &
    lapilli_cmatrix_multiply => matrix_multiply, lapilli_cmatrix_solve => matrix_solve
  use lapilli_z, only: &
    lapilli_leaf_at, lapilli_zpotrf => potrf, lapilli_zpotrs => potrs, lapilli_zposv => posv, &
    lapilli_zpotri => potri, lapilli_zgetrf => getrf, lapilli_zgetrs => getrs, &
    lapilli_zgesv => gesv, lapilli_zgetri => getri, lapilli_zgels => gels, &
    lapilli_zgeqrf => geqrf, lapilli_zungqr => ungqr, lapilli_zhetrd => hetrd, &
    lapilli_zheevd => heevd, lapilli_zgeev => geev, lapilli_zgesvd => gesvd, &
    lapilli_zheevx => heevx, lapilli_zhegvd => hegvd, lapilli_zhegvx => hegvx, &
    lapilli_ztrtrs => trtrs, lapilli_zmatrix_from_leaves => matrix_from_leaves, &
    lapilli_zgelsd => gelsd, lapilli_zmatrix_from_entries => matrix_from_entries, &
    lapilli_zmatrix_from_entries_with => matrix_from_entries_with, &
    lapilli_zmatrix_solve_with => matrix_solve_with, lapilli_zfactors_solve => factors_solve, &
    lapilli_zmatrix_logdet => matrix_logdet, lapilli_zmatrix_sample => matrix_sample, &
    lapilli_zmatrix_multiply => matrix_multiply, lapilli_zmatrix_solve => matrix_solve
  implicit none
end module
