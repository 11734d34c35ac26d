! calls_f08 null ROUNDS: the null pattern of calls.c, through mpi_f08.
program calls_f08
  use mpi_f08
  implicit none
  integer, parameter :: batches = 20
  character(len=32) :: argument
  double precision :: data(1), seconds(batches), began
  integer :: rounds, batch, i, rank

  call get_command_argument(2, argument)
  read (argument, *) rounds
  rounds = rounds/batches
  data = 0
  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  do batch = 1, batches
    began = MPI_Wtime()
    do i = 1, rounds
      call MPI_Send(data, 1, MPI_DOUBLE_PRECISION, MPI_PROC_NULL, 0, MPI_COMM_WORLD)
      call MPI_Recv(data, 1, MPI_DOUBLE_PRECISION, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &
                    MPI_STATUS_IGNORE)
    end do
    seconds(batch) = MPI_Wtime() - began
  end do
  call MPI_Finalize()
  do batch = 1, batches/2
    seconds(minloc(seconds, 1)) = huge(began)
  end do
  if (rank == 0) print '(a, f0.2, a)', 'result ', minval(seconds)/rounds/2*1d9, ' 0'
end program calls_f08
