! SPDX-License-Identifier: GPL-2.0-or-later
! The twin of lockstep.c, with its output. Build it with -DMPIF_H, -DUSE_MPI or -DUSE_MPI_F08.
! usage: lockstep [iterations=100] [work_us=10000] [uneven=1] [heavy=0] [bytes=0]
program lockstep
#if defined(USE_MPI_F08)
    use mpi_f08
#elif defined(USE_MPI)
    use mpi
#endif
    implicit none
#if defined(MPIF_H)
    include 'mpif.h'
#endif
    integer :: rank, ranks, error, length, i, words
    double precision :: work_s, began_s, entered_s, mpi_s, all_s, one(1), total(1)
    double precision, allocatable :: sent(:), received(:)
    character(len=MPI_MAX_PROCESSOR_NAME) :: host

    call MPI_Init(error)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
    call MPI_Get_processor_name(host, length, error)
    work_s = option('work_us=', 1d4) / 1d6
    if (rank == nint(option('heavy=', 0d0))) work_s = work_s * option('uneven=', 1d0)
    words = nint(option('bytes=', 0d0) / 8)
    allocate(sent(words), received(words), source=0d0)

    one = 1
    mpi_s = 0
    began_s = MPI_Wtime()
    do i = 1, nint(option('iterations=', 1d2))
        call work(work_s)
        entered_s = MPI_Wtime()
        if (words > 0) call MPI_Sendrecv(sent, words, MPI_DOUBLE_PRECISION, modulo(rank + 1, ranks), 0, &
            received, words, MPI_DOUBLE_PRECISION, modulo(rank - 1, ranks), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
        call MPI_Allreduce(one, total, 1, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, error)
        mpi_s = mpi_s + MPI_Wtime() - entered_s
    end do
    all_s = MPI_Wtime() - began_s
    print '(a, i0, 3a, f0.3, a, f0.3, a, f5.3)', 'rank ', rank, ' on ', host(:length), ': ', mpi_s, ' of ', all_s, &
        ' s in MPI, share ', mpi_s / all_s
    flush (6)
    call MPI_Finalize(error)

contains

    double precision function option(key, default)
        character(len=*), intent(in) :: key
        double precision, intent(in) :: default
        character(len=64) :: word
        integer :: place

        option = default
        do place = 1, command_argument_count()
            call get_command_argument(place, word)
            if (index(word, key) == 1) read (word(len(key) + 1:), *) option
        end do
    end function

    subroutine work(seconds)
        double precision, intent(in) :: seconds
        double precision :: start_s, now_s
        integer, volatile :: sink
        integer :: turn

        call cpu_time(start_s)
        now_s = start_s
        do while (now_s - start_s < seconds)
            do turn = 1, 20000
                sink = turn
            end do
            call cpu_time(now_s)
        end do
    end subroutine
end program
