! SPDX-License-Identifier: MIT
! Counts the primes up to its argument.
!     gfortran -o primes primes.f90 $(pkg-config --cflags --libs dwm-fortran)
program primes
    use, intrinsic :: iso_fortran_env, only: int64
    use dwm
    implicit none
    type(dwm_loop_t) :: loop
    integer(int64), target :: total
    integer(int64) :: limit, first, last, n
    character(32) :: argument
    integer :: status

    call get_command_argument(1, argument)
    read (argument, *, iostat=status) limit
    if (status /= 0) error stop 'usage: primes LIMIT'

    call dwm_init()
    call loop%begin(2, limit, DWM_REPEATABLE)
    call loop%reduce(total, DWM_SUM)
    do while (loop%next(first, last))
        do n = first, last
            if (is_prime(n)) total = total + 1
        end do
    end do
    call loop%end()
    call dwm_finalize()
    if (dwm_rank() == dwm_leader()) print '(i0)', total

contains

    pure logical function is_prime(number)
        integer(int64), intent(in) :: number
        integer(int64) :: divisor
        divisor = 2
        do while (divisor**2 <= number .and. mod(number, divisor) /= 0)
            divisor = divisor + 1
        end do
        is_prime = divisor**2 > number
    end function

end program
