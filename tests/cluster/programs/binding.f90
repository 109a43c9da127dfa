! SPDX-License-Identifier: MIT
! Uses the Fortran module as languages.bats asks: binding CASE. Each rank checks.
module cases
    use, intrinsic :: iso_fortran_env
    use, intrinsic :: iso_c_binding
    use dwm
    implicit none

    type, bind(c) :: node_t
        integer(c_int) :: depth
        real(c_double) :: path
    end type

    type(dwm_loop_t) :: loop
    type(dwm_pool_t) :: pool
    integer :: seen(0:255) = 0

contains

    subroutine expect(holds, what)
        logical, intent(in) :: holds
        character(*), intent(in) :: what
        if (.not. holds) error stop 'wrong: ' // what
    end subroutine

    subroutine reductions()
        integer(int32), target :: digits(0:2), least
        integer(int64), target :: exact
        integer(int64), allocatable, target :: table(:, :)
        real(real64), target :: halves, most(2)
        integer :: first, last, i
        logical :: cancelled
        allocate (table(0:2, 0:3))
        call loop%begin(-599, 600, DWM_REPEATABLE)
        call loop%reduce(digits, DWM_SUM)
        call loop%reduce(least, DWM_MIN)
        call loop%reduce(exact, DWM_SUM)
        call loop%reduce(table(:, 1:3), DWM_SUM)
        call loop%reduce(halves, DWM_SUM)
        call loop%reduce(most, DWM_MAX)
        call expect(least == huge(least) .and. all(digits == 0), 'identities')
        do while (loop%next(first, last))
            do i = first, last
                digits(modulo(i, 3)) = digits(modulo(i, 3)) + 1
                least = min(least, i)
                exact = exact + i * 2_int64**40
                table(modulo(i, 3), modulo(i, 4)) = table(modulo(i, 3), modulo(i, 4)) + 1
                halves = halves + 0.5_real64
                most = max(most, real([i, -i], real64))
            end do
        end do
        call loop%end(cancelled)
        call expect(all(digits == 400) .and. least == -599, 'int32')
        call expect(exact == 600 * 2_int64**40 .and. all(table(:, 1:) == 100), 'int64')
        call expect(nint(halves) == 600 .and. all(nint(most) == [600, 599]), 'real64')
        call expect(.not. cancelled, 'not cancelled')
    end subroutine

    ! Runs the loop that has begun.
    subroutine expect_items(wanted, lowest)
        integer, intent(in) :: wanted
        integer(int64), intent(in) :: lowest
        integer(int64), target :: items, least
        integer(int64) :: first, last
        call loop%reduce(items, DWM_SUM)
        call loop%reduce(least, DWM_MIN)
        do while (loop%next(first, last))
            items = items + (last - first + 1)
            least = min(least, first)
        end do
        call loop%end()
        call expect(items == wanted .and. least == lowest, 'inclusive bounds')
    end subroutine

    subroutine bounds()
        call loop%begin(1, 0)
        call expect_items(0, huge(0_int64))
        call loop%begin(1, 100)
        call loop%least(30)
        call expect_items(100, 1_int64)
        call loop%begin(7, 7_int64)
        call expect_items(1, 7_int64)
        call loop%begin(huge(0_int32) - 9_int64, huge(0_int32))
        call expect_items(10, huge(0_int32) - 9_int64)
        call loop%begin(huge(0_int64) - 3, huge(0_int64) - 1)
        call expect_items(3, huge(0_int64) - 3)
    end subroutine

    subroutine take_leaf(rank, bytes)
        integer, intent(in) :: rank
        integer(int8), intent(in) :: bytes(:)
        type(node_t) :: leaf
        leaf = transfer(bytes, leaf)
        call expect(size(bytes) == storage_size(leaf) / 8 .and. rank >= 0, 'a leaf')
        seen(nint(leaf%path)) = seen(nint(leaf%path)) + 1
    end subroutine

    subroutine tree()
        type(node_t) :: node
        integer, target :: nodes
        real(real64), target :: best
        best = 0
        seen = 0
        call pool%begin(DWM_REPEATABLE)
        call pool%reduce(nodes, DWM_SUM)
        call pool%bound(best, DWM_MAX)
        call pool%gather(take_leaf)
        if (dwm_rank() == dwm_size() - 1) call pool%put(node_t(0, 0), c_sizeof(node))
        do while (pool%next(node, c_sizeof(node)))
            nodes = nodes + 1
            if (node%depth < 8) then
                call pool%put(node_t(node%depth + 1, 2 * node%path), c_sizeof(node))
                call pool%put(node_t(node%depth + 1, 2 * node%path + 1), c_sizeof(node), priority=1)
            else
                best = max(best, node%path)
                call pool%result(node, c_sizeof(node))
            end if
        end do
        call pool%end()
        call expect(nodes == 511 .and. nint(best) == 255, 'the tree')
        call expect(all(seen == merge(1, 0, dwm_rank() == 0)), 'each leaf once')
    end subroutine

    subroutine take_row(rank, bytes)
        integer, intent(in) :: rank
        integer(int8), intent(in) :: bytes(:)
        associate (row => transfer(bytes, [0]))
            call expect(size(row) == 2 .and. row(2) == rank, 'a row')
            seen(row(1)) = seen(row(1)) + 1
        end associate
    end subroutine

    subroutine results()
        integer :: first, last, table(2, 2)
        seen = 0
        call loop%begin(0, 255, ior(DWM_SINGLE, DWM_REPEATABLE))
        call loop%gather(take_row)
        do while (loop%next(first, last))
            call expect(first == last, 'single')
            table = reshape([first, -1, dwm_rank(), -1], [2, 2])
            call loop%result(table(1, :), 2 * c_sizeof(first))
        end do
        call loop%end()
        call expect(all(seen == merge(1, 0, dwm_rank() == 0)), 'each row once')
    end subroutine

    subroutine cancel()
        real(real64), target :: best
        integer :: first, last
        logical :: cancelled
        best = 100
        call loop%begin(1, 1000, DWM_SINGLE)
        call loop%bound(best, DWM_MIN)
        do while (loop%next(first, last))
            if (dwm_rank() == 0) then
                best = -3
                exit
            end if
            do while (.not. dwm_progress())
            end do
        end do
        call loop%end(cancelled)
        call expect(cancelled .and. nint(best) == -3, 'cancelled')
    end subroutine

    subroutine broadcasts()
        complex(real64) :: table(30, 40)
        character(5) :: words(2)
        type(node_t) :: nodes(3)
        integer :: root
        root = dwm_size() - 1
        table = dwm_rank()
        call dwm_bcast(table(::2, :), c_sizeof(table) / 2, root)
        call expect(all(nint(table(::2, :)%re) == root), 'a section')
        call expect(all(nint(table(2::2, :)%re) == dwm_rank()), 'its gaps')
        words = merge('hello', 'other', dwm_rank() == 0)
        nodes = node_t(dwm_rank(), dwm_rank())
        call dwm_bcast(nodes%path, 3 * c_sizeof(nodes(1)%path), root)
        call expect(all(nodes%depth == dwm_rank() .and. nint(nodes%path) == root), 'a component')
        call dwm_bcast(words, 10_c_size_t, 0)
        call expect(all(words == 'hello'), 'strings')
        call expect(dwm_fd() > 2, 'the descriptor')
        call expect(dwm_leader() == 0, 'the leader')
        call expect(len(dwm_error()) == 0, 'no error')
    end subroutine

    subroutine priorities()
        character(8) :: word
        integer(c_size_t) :: bytes
        word = 'a first'
        call pool%begin()
        call pool%put('second', 6_c_size_t, 2)
        call pool%put(word(3:), 5_c_size_t, 3)
        call pool%put('', 0_c_size_t, -1)
        call pool%put('thi' // 'rd', 5_c_size_t)
        do while (pool%next(word, len(word, c_size_t), bytes))
            write (*, '(2a)', advance='no') word(:bytes), ','
        end do
        call pool%end()
    end subroutine

    subroutine mistake(which)
        character(*), intent(in) :: which
        integer :: first, last
        select case (which)
        case ('narrow')
            call loop%begin(1, 2_int64**31)
            if (loop%next(first, last)) print *, 'went on'
        case ('huge')
            call loop%begin(1, huge(0_int64))
        case ('long', 'short')
            call pool%begin()
            call pool%put('12345678', merge(8_c_size_t, 3_c_size_t, which == 'long'))
            if (pool%next(first, c_sizeof(first))) print *, 'went on'
        case ('returned')
            call dwm_return_errors(.true.)
            call loop%begin(1, 10 + dwm_rank())
            call expect(.not. loop%next(first, last), 'no packet after an error')
            call loop%end()
            print '(2a)', 'returned: ', dwm_error()
            stop 3, quiet=.true.
        end select
    end subroutine

end module

program binding
    use cases
    implicit none
    character(16) :: which
    call get_command_argument(1, which)
    call dwm_init()
    select case (which)
    case ('everything')
        call reductions()
        call bounds()
        call tree()
        call results()
        call cancel()
        call broadcasts()
    case ('priorities')
        call priorities()
    case default
        call mistake(trim(which))
    end select
    call dwm_finalize()
    print '(a)', 'ok'
end program
