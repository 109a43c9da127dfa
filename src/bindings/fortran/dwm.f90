! SPDX-License-Identifier: MIT
! libdwm for Fortran 2018. dwm.h has the contracts; these differ from it in two ways:
! - A loop's bounds are inclusive, as those of DO are.
! - Variables of reductions and the bound need the TARGET attribute. libdwm changes them during later calls,
!   and without it the compiler could keep them in registers. The dummies are pointers so that it checks.
! Data of any type comes with its size in bytes, as in C. Descriptors could tell the size, but those
! of gfortran 12 are wrong for substrings and string expressions.
! After dwm_return_errors(.true.), an error makes dwm_error() non-empty and `next` false.
module dwm
    use, intrinsic :: iso_c_binding
    use, intrinsic :: iso_fortran_env, only: error_unit, output_unit, int8, int32, int64, real64
    implicit none
    private
    public :: dwm_init, dwm_finalize, dwm_rank, dwm_size, dwm_leader, dwm_return_errors, dwm_error, dwm_abort
    public :: dwm_bcast, dwm_progress, dwm_fd, dwm_gather_t

    integer, parameter, public :: DWM_SINGLE = 1, DWM_REPEATABLE = 2
    integer, parameter, public :: DWM_SUM = 0, DWM_MIN = 1, DWM_MAX = 2
    integer, parameter, public :: DWM_PACKET_MAX = 2**20, DWM_RESULT_MAX = 2**20
    integer(c_int), parameter :: DWM_INT32 = 0, DWM_INT64 = 1, DWM_DOUBLE = 2, DWM_CANCELLED = 1

    type, abstract, public :: dwm_work_t
        private
        type(c_ptr) :: handle = c_null_ptr
        logical :: is_pool = .false.
    contains
        procedure, private :: int32_0d, int32_1d, int32_2d, int32_3d
        generic :: reduce => int32_0d, int32_1d, int32_2d, int32_3d
        procedure, private :: int64_0d, int64_1d, int64_2d, int64_3d
        generic :: reduce => int64_0d, int64_1d, int64_2d, int64_3d
        procedure, private :: real64_0d, real64_1d, real64_2d, real64_3d
        generic :: reduce => real64_0d, real64_1d, real64_2d, real64_3d
        procedure :: bound => work_bound
        procedure :: gather => work_gather
        procedure :: result => work_result
        procedure :: end => work_end
    end type

    type, extends(dwm_work_t), public :: dwm_loop_t
        private
        logical :: fits_int32 = .true.
    contains
        procedure, private :: begin_32_32, begin_32_64, begin_64_32, begin_64_64, next_32, next_64
        generic :: begin => begin_32_32, begin_32_64, begin_64_32, begin_64_64
        generic :: next => next_32, next_64
        procedure, private :: least_32, least_64
        generic :: least => least_32, least_64
    end type

    type, extends(dwm_work_t), public :: dwm_pool_t
    contains
        procedure :: begin => pool_begin
        procedure :: put => pool_put
        procedure :: next => pool_next
    end type

    abstract interface
        ! TRANSFER gives the result its type back.
        subroutine dwm_gather_t(rank, bytes)
            import
            integer, intent(in) :: rank
            integer(int8), intent(in) :: bytes(:)
        end subroutine

        integer(c_int) function plain_t() bind(c)
            import
        end function

        integer(c_int) function reduce_t(work, variables, count, type, op) bind(c)
            import
            type(c_ptr), value :: work, variables
            integer(c_size_t), value :: count
            integer(c_int), value :: type, op
        end function

        integer(c_int) function bound_t(work, best, op) bind(c)
            import
            type(c_ptr), value :: work, best
            integer(c_int), value :: op
        end function

        integer(c_int) function gather_t(work, gather, argument) bind(c)
            import
            type(c_ptr), value :: work, argument
            type(c_funptr), value :: gather
        end function

        integer(c_int) function result_t(work, data, size) bind(c)
            import
            type(c_ptr), value :: work, data
            integer(c_size_t), value :: size
        end function

        integer(c_int) function end_t(work) bind(c)
            import
            type(c_ptr), value :: work
        end function
    end interface

    procedure(plain_t), bind(c, name='dwm_init') :: c_init
    procedure(plain_t), bind(c, name='dwm_finalize') :: c_finalize
    procedure(plain_t), bind(c, name='dwm_rank') :: c_rank
    procedure(plain_t), bind(c, name='dwm_size') :: c_size
    procedure(plain_t), bind(c, name='dwm_leader') :: c_leader
    procedure(plain_t), bind(c, name='dwm_progress') :: c_progress
    procedure(plain_t), bind(c, name='dwm_fd') :: c_fd
    procedure(reduce_t), bind(c, name='dwm_loop_reduce') :: c_loop_reduce
    procedure(reduce_t), bind(c, name='dwm_pool_reduce') :: c_pool_reduce
    procedure(bound_t), bind(c, name='dwm_loop_bound') :: c_loop_bound
    procedure(bound_t), bind(c, name='dwm_pool_bound') :: c_pool_bound
    procedure(gather_t), bind(c, name='dwm_loop_gather') :: c_loop_gather
    procedure(gather_t), bind(c, name='dwm_pool_gather') :: c_pool_gather
    procedure(result_t), bind(c, name='dwm_loop_result') :: c_loop_result
    procedure(result_t), bind(c, name='dwm_pool_result') :: c_pool_result
    procedure(end_t), bind(c, name='dwm_loop_end') :: c_loop_end
    procedure(end_t), bind(c, name='dwm_pool_end') :: c_pool_end

    interface
        subroutine c_return_errors(yes) bind(c, name='dwm_return_errors')
            import
            integer(c_int), value :: yes
        end subroutine

        type(c_ptr) function c_error() bind(c, name='dwm_error')
            import
        end function

        integer(c_int) function c_abort(reason) bind(c, name='dwm_abort')
            import
            character(kind=c_char), intent(in) :: reason(*)
        end function

        integer(c_int) function c_bcast(data, size, root) bind(c, name='dwm_bcast')
            import
            type(c_ptr), value :: data
            integer(c_size_t), value :: size
            integer(c_int), value :: root
        end function

        type(c_ptr) function c_loop_begin(lo, hi, flags) bind(c, name='dwm_loop_begin')
            import
            integer(c_int64_t), value :: lo, hi
            integer(c_int), value :: flags
        end function

        subroutine c_loop_least(loop, items) bind(c, name='dwm_loop_least')
            import
            type(c_ptr), value :: loop
            integer(c_int64_t), value :: items
        end subroutine

        integer(c_int) function c_loop_next(loop, lo, hi) bind(c, name='dwm_loop_next')
            import
            type(c_ptr), value :: loop
            integer(c_int64_t), intent(inout) :: lo, hi
        end function

        type(c_ptr) function c_pool_begin(flags) bind(c, name='dwm_pool_begin')
            import
            integer(c_int), value :: flags
        end function

        integer(c_int) function c_pool_put(pool, packet, size, priority) bind(c, name='dwm_pool_put')
            import
            type(c_ptr), value :: pool, packet
            integer(c_size_t), value :: size
            integer(c_int), value :: priority
        end function

        integer(c_int) function c_pool_next(pool, packet, size) bind(c, name='dwm_pool_next')
            import
            type(c_ptr), value :: pool
            type(c_ptr), intent(out) :: packet
            integer(c_size_t), intent(out) :: size
        end function

        integer(c_size_t) function c_strlen(text) bind(c, name='strlen')
            import
            type(c_ptr), value :: text
        end function
    end interface

    type :: gatherer_t
        procedure(dwm_gather_t), pointer, nopass :: take => null()
    end type

    ! One loop or pool runs at a time.
    type(gatherer_t), target :: gatherer
    ! An address that libdwm keeps goes through here. If it is only passed on, gfortran 12 with -flto fails to
    ! see that it escapes, and holds the variable in a register.
    type(c_ptr), volatile :: kept
    ! Takes what C returns. libdwm keeps its errors, for dwm_error.
    integer(c_int) :: ignored

contains

    subroutine dwm_init()
        ! With DWM_TASKS, each rank would get a copy of what is buffered.
        flush (output_unit, iostat=ignored)
        ignored = c_init()
    end subroutine

    subroutine dwm_finalize()
        ignored = c_finalize()
    end subroutine

    integer function dwm_rank()
        dwm_rank = c_rank()
    end function

    integer function dwm_size()
        dwm_size = c_size()
    end function

    integer function dwm_leader()
        dwm_leader = c_leader()
    end function

    subroutine dwm_return_errors(yes)
        logical, intent(in) :: yes
        call c_return_errors(merge(1_c_int, 0_c_int, yes))
    end subroutine

    function dwm_error() result(cause)
        character(:), allocatable :: cause
        character(kind=c_char), pointer :: text(:)
        call c_f_pointer(c_error(), text, [c_strlen(c_error())])
        cause = transfer(text, repeat(' ', size(text)))
    end function

    subroutine dwm_abort(reason)
        character(*), intent(in) :: reason
        ignored = c_abort(trim(reason) // c_null_char)
    end subroutine

    subroutine dwm_bcast(data, bytes, root)
        type(*), intent(inout), contiguous, target :: data(..)
        integer(c_size_t), intent(in) :: bytes
        integer, intent(in) :: root
        ignored = c_bcast(c_loc(data), bytes, int(root, c_int))
    end subroutine

    ! True if the current packet no longer matters.
    logical function dwm_progress()
        dwm_progress = c_progress() /= 0
    end function

    integer function dwm_fd()
        dwm_fd = c_fd()
    end function

    integer(c_int) function or_zero(number)
        integer, intent(in), optional :: number
        or_zero = 0
        if (present(number)) or_zero = int(number, c_int)
    end function

    ! For mistakes that libdwm cannot see. The exit fails the other ranks too.
    subroutine refuse(reason)
        character(*), intent(in) :: reason
        write (error_unit, '(2a)') 'dwm: error: ', reason
        stop 1, quiet=.true.
    end subroutine

    subroutine reduce_kept(work, count, type, op)
        class(dwm_work_t), intent(in) :: work
        integer(c_size_t), intent(in) :: count
        integer(c_int), intent(in) :: type
        integer, intent(in) :: op
        if (work%is_pool) then
            ignored = c_pool_reduce(work%handle, kept, count, type, int(op, c_int))
        else
            ignored = c_loop_reduce(work%handle, kept, count, type, int(op, c_int))
        end if
    end subroutine

    ! One for each rank: an assumed-rank dummy could take scalars or refuse arrays with gaps, but not both.
    subroutine int32_0d(work, variables, op)
        class(dwm_work_t), intent(in) :: work
        integer(int32), intent(in), pointer :: variables
        integer, intent(in) :: op
        kept = c_loc(variables)
        call reduce_kept(work, 1_c_size_t, DWM_INT32, op)
    end subroutine

    subroutine int32_1d(work, variables, op)
        class(dwm_work_t), intent(in) :: work
        integer(int32), intent(in), contiguous, pointer :: variables(:)
        integer, intent(in) :: op
        kept = c_loc(variables)
        call reduce_kept(work, size(variables, kind=c_size_t), DWM_INT32, op)
    end subroutine

    subroutine int32_2d(work, variables, op)
        class(dwm_work_t), intent(in) :: work
        integer(int32), intent(in), contiguous, pointer :: variables(:, :)
        integer, intent(in) :: op
        kept = c_loc(variables)
        call reduce_kept(work, size(variables, kind=c_size_t), DWM_INT32, op)
    end subroutine

    subroutine int32_3d(work, variables, op)
        class(dwm_work_t), intent(in) :: work
        integer(int32), intent(in), contiguous, pointer :: variables(:, :, :)
        integer, intent(in) :: op
        kept = c_loc(variables)
        call reduce_kept(work, size(variables, kind=c_size_t), DWM_INT32, op)
    end subroutine

    subroutine int64_0d(work, variables, op)
        class(dwm_work_t), intent(in) :: work
        integer(int64), intent(in), pointer :: variables
        integer, intent(in) :: op
        kept = c_loc(variables)
        call reduce_kept(work, 1_c_size_t, DWM_INT64, op)
    end subroutine

    subroutine int64_1d(work, variables, op)
        class(dwm_work_t), intent(in) :: work
        integer(int64), intent(in), contiguous, pointer :: variables(:)
        integer, intent(in) :: op
        kept = c_loc(variables)
        call reduce_kept(work, size(variables, kind=c_size_t), DWM_INT64, op)
    end subroutine

    subroutine int64_2d(work, variables, op)
        class(dwm_work_t), intent(in) :: work
        integer(int64), intent(in), contiguous, pointer :: variables(:, :)
        integer, intent(in) :: op
        kept = c_loc(variables)
        call reduce_kept(work, size(variables, kind=c_size_t), DWM_INT64, op)
    end subroutine

    subroutine int64_3d(work, variables, op)
        class(dwm_work_t), intent(in) :: work
        integer(int64), intent(in), contiguous, pointer :: variables(:, :, :)
        integer, intent(in) :: op
        kept = c_loc(variables)
        call reduce_kept(work, size(variables, kind=c_size_t), DWM_INT64, op)
    end subroutine

    subroutine real64_0d(work, variables, op)
        class(dwm_work_t), intent(in) :: work
        real(real64), intent(in), pointer :: variables
        integer, intent(in) :: op
        kept = c_loc(variables)
        call reduce_kept(work, 1_c_size_t, DWM_DOUBLE, op)
    end subroutine

    subroutine real64_1d(work, variables, op)
        class(dwm_work_t), intent(in) :: work
        real(real64), intent(in), contiguous, pointer :: variables(:)
        integer, intent(in) :: op
        kept = c_loc(variables)
        call reduce_kept(work, size(variables, kind=c_size_t), DWM_DOUBLE, op)
    end subroutine

    subroutine real64_2d(work, variables, op)
        class(dwm_work_t), intent(in) :: work
        real(real64), intent(in), contiguous, pointer :: variables(:, :)
        integer, intent(in) :: op
        kept = c_loc(variables)
        call reduce_kept(work, size(variables, kind=c_size_t), DWM_DOUBLE, op)
    end subroutine

    subroutine real64_3d(work, variables, op)
        class(dwm_work_t), intent(in) :: work
        real(real64), intent(in), contiguous, pointer :: variables(:, :, :)
        integer, intent(in) :: op
        kept = c_loc(variables)
        call reduce_kept(work, size(variables, kind=c_size_t), DWM_DOUBLE, op)
    end subroutine

    subroutine work_bound(work, best, op)
        class(dwm_work_t), intent(in) :: work
        real(real64), intent(in), pointer :: best
        integer, intent(in) :: op
        kept = c_loc(best)
        if (work%is_pool) then
            ignored = c_pool_bound(work%handle, kept, int(op, c_int))
        else
            ignored = c_loop_bound(work%handle, kept, int(op, c_int))
        end if
    end subroutine

    subroutine deliver(rank, data, size, argument) bind(c, name='')
        integer(c_int), value :: rank
        integer(c_size_t), value :: size
        integer(c_int8_t), intent(in) :: data(size)
        type(c_ptr), value :: argument
        type(gatherer_t), pointer :: to
        call c_f_pointer(argument, to)
        call to%take(int(rank), data)
    end subroutine

    subroutine work_gather(work, take)
        class(dwm_work_t), intent(in) :: work
        procedure(dwm_gather_t) :: take
        gatherer%take => take
        if (work%is_pool) then
            ignored = c_pool_gather(work%handle, c_funloc(deliver), c_loc(gatherer))
        else
            ignored = c_loop_gather(work%handle, c_funloc(deliver), c_loc(gatherer))
        end if
    end subroutine

    subroutine work_result(work, data, bytes)
        class(dwm_work_t), intent(in) :: work
        type(*), intent(in), contiguous, target :: data(..)
        integer(c_size_t), intent(in) :: bytes
        if (work%is_pool) then
            ignored = c_pool_result(work%handle, c_loc(data), bytes)
        else
            ignored = c_loop_result(work%handle, c_loc(data), bytes)
        end if
    end subroutine

    subroutine work_end(work, cancelled)
        class(dwm_work_t), intent(inout) :: work
        logical, intent(out), optional :: cancelled
        integer(c_int) :: status
        if (work%is_pool) then
            status = c_pool_end(work%handle)
        else
            status = c_loop_end(work%handle)
        end if
        work%handle = c_null_ptr
        if (present(cancelled)) cancelled = status == DWM_CANCELLED
    end subroutine

    subroutine begin_64_64(loop, first, last, flags)
        class(dwm_loop_t), intent(out) :: loop
        integer(int64), intent(in) :: first, last
        integer, intent(in), optional :: flags
        if (last == huge(last)) call refuse('the last item of a loop must be below huge(0_int64)')
        loop%fits_int32 = first >= -huge(0_int32) - 1_int64 .and. last <= huge(0_int32)
        loop%handle = c_loop_begin(first, last + 1, or_zero(flags))
    end subroutine

    subroutine begin_32_32(loop, first, last, flags)
        class(dwm_loop_t), intent(out) :: loop
        integer(int32), intent(in) :: first, last
        integer, intent(in), optional :: flags
        call begin_64_64(loop, int(first, int64), int(last, int64), flags)
    end subroutine

    subroutine begin_32_64(loop, first, last, flags)
        class(dwm_loop_t), intent(out) :: loop
        integer(int32), intent(in) :: first
        integer(int64), intent(in) :: last
        integer, intent(in), optional :: flags
        call begin_64_64(loop, int(first, int64), last, flags)
    end subroutine

    subroutine begin_64_32(loop, first, last, flags)
        class(dwm_loop_t), intent(out) :: loop
        integer(int64), intent(in) :: first
        integer(int32), intent(in) :: last
        integer, intent(in), optional :: flags
        call begin_64_64(loop, first, int(last, int64), flags)
    end subroutine

    subroutine least_64(loop, items)
        class(dwm_loop_t), intent(in) :: loop
        integer(int64), intent(in) :: items
        call c_loop_least(loop%handle, items)
    end subroutine

    subroutine least_32(loop, items)
        class(dwm_loop_t), intent(in) :: loop
        integer(int32), intent(in) :: items
        call least_64(loop, int(items, int64))
    end subroutine

    logical function next_64(loop, first, last)
        class(dwm_loop_t), intent(in) :: loop
        integer(int64), intent(out) :: first, last
        first = 1
        last = 1
        next_64 = c_loop_next(loop%handle, first, last) > 0
        last = last - 1
    end function

    logical function next_32(loop, first, last)
        class(dwm_loop_t), intent(in) :: loop
        integer(int32), intent(out) :: first, last
        integer(int64) :: wide_first, wide_last
        if (.not. loop%fits_int32) call refuse('the items of this loop need integer(int64) variables in next')
        next_32 = next_64(loop, wide_first, wide_last)
        first = int(wide_first, int32)
        last = int(wide_last, int32)
    end function

    subroutine pool_begin(pool, flags)
        class(dwm_pool_t), intent(out) :: pool
        integer, intent(in), optional :: flags
        pool%is_pool = .true.
        pool%handle = c_pool_begin(or_zero(flags))
    end subroutine

    subroutine pool_put(pool, packet, bytes, priority)
        class(dwm_pool_t), intent(in) :: pool
        type(*), intent(in), contiguous, target :: packet(..)
        integer(c_size_t), intent(in) :: bytes
        integer, intent(in), optional :: priority
        ignored = c_pool_put(pool%handle, c_loc(packet), bytes, or_zero(priority))
    end subroutine

    ! Copies the next packet, which must fill `room` bytes unless `bytes` is there to take its size.
    logical function pool_next(pool, packet, room, bytes)
        class(dwm_pool_t), intent(in) :: pool
        type(*), intent(inout), contiguous, target :: packet(..)
        integer(c_size_t), intent(in) :: room
        integer(c_size_t), intent(out), optional :: bytes
        type(c_ptr) :: data
        integer(c_size_t) :: length
        integer(int8), pointer, contiguous :: from(:), to(:)
        character(100) :: reason
        pool_next = c_pool_next(pool%handle, data, length) > 0
        if (.not. pool_next) length = 0
        if (present(bytes)) bytes = length
        if (length > room .or. (pool_next .and. length < room .and. .not. present(bytes))) then
            write (reason, '(a, i0, a, i0)') 'a packet has ', length, ' bytes, but next has room for ', room
            call refuse(trim(reason))
        end if
        if (length == 0) return
        call c_f_pointer(data, from, [length])
        call c_f_pointer(c_loc(packet), to, [length])
        to = from
    end function

end module
