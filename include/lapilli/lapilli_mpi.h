/* Contexts over MPI for C99. Link liblapilli_mpi as well as liblapilli. */

#ifndef LAPILLI_LAPILLI_MPI_H
#define LAPILLI_LAPILLI_MPI_H

#include <mpi.h>

#include "lapilli/lapilli.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Only for lapilli_context_create_joined. They take the address of an MPI_Comm, and of an MPI_Fint.
 */
LAPILLI_API void lapilli_mpi_join(const void* comm, void* communicator);
LAPILLI_API void lapilli_mpi_join_fortran(const void* comm, void* communicator);

/* As lapilli_context_create, for block matrices and H-matrices that spread over the ranks of
 * `comm`. It is collective. */
static inline int64_t lapilli_context_create_mpi(lapilli_context** context, const char* devices,
                                                 const char* memory, const char* math,
                                                 MPI_Comm comm) {
  return lapilli_context_create_joined(context, devices, memory, math, lapilli_mpi_join,
                                       (const void*)&comm);
}

#ifdef __cplusplus
}
#endif

#endif
