! The same calls as ranks.c, through the binding that BINDING names.
program ranks
  use BINDING
  implicit none
  integer :: rank, ranks_n, i, error
  double precision :: mine, theirs, all, total

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks_n, error)
  total = 0
  do i = 0, 9
    mine = rank + i
    call MPI_Sendrecv(mine, 1, MPI_DOUBLE_PRECISION, mod(rank + 1, ranks_n), 5, theirs, 1, &
                      MPI_DOUBLE_PRECISION, mod(rank + ranks_n - 1, ranks_n), 5, MPI_COMM_WORLD, &
                      MPI_STATUS_IGNORE, error)
    call MPI_Allreduce(theirs, all, 1, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, error)
    total = total + all
  end do
  call MPI_Barrier(MPI_COMM_WORLD, error)
  if (rank == 0) print '(i0, " ranks: ", i0)', ranks_n, nint(total)
  call MPI_Finalize(error)
end program
