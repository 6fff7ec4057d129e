! The Fortran module on CPU ranks: what it adds to the C interface. An argument makes it fail without ierror.
program fortran_tests
  use, intrinsic :: iso_c_binding, only: c_double, c_int, c_loc, c_null_ptr
  use, intrinsic :: iso_fortran_env, only: compiler_version, error_unit, int64
  use dcgn
  implicit none
  type particle
    integer :: id
    real(c_double) :: mass
  end type
  logical, parameter :: is_gfortran = index(compiler_version(), 'GCC') > 0
  type(dcgn_runtime) :: runtime
  type(dcgn_comm) :: world
  integer :: rank, ranks, left, right, ierror
  character(16) :: argument

  call dcgn_init_with('kind=cpu_only', runtime, ierror)
  call check(ierror == DCGN_ERR_SETTING .and. index(dcgn_error_string(ierror), 'setting') > 0, 'a bad setting')
  call dcgn_init_with('cpu_ranks=5 gpus=0', runtime)
  call dcgn_runtime_cpu_ranks(runtime, ranks)
  call check(ranks == 1, 'a flag beats a setting')
  call dcgn_attach(runtime, 0, world, ierror)
  call check(ierror == DCGN_SUCCESS .and. world /= DCGN_COMM_NULL, 'attach')
  call dcgn_comm_rank(DCGN_COMM_WORLD, rank)
  call dcgn_comm_size(world, ranks)
  left = modulo(rank - 1, ranks)
  right = modulo(rank + 1, ranks)

  call get_command_argument(3, argument)
  if (argument == 'unchecked') call dcgn_send(rank, 1, DCGN_INTEGER, 9, 0, world)
  call check_kinds_of_buffer()
  call check_sections()
  call check_components()
  call check_lasting_components()
  call check_bounds_from_zero()
  call check_requests()
  call check_collectives()
  call check_every_collective()
  call check_mesh()
  call check_refusals()
  call dcgn_detach(world)
  call dcgn_finalize(runtime)
  call check(runtime == DCGN_RUNTIME_NULL, 'finalize')
  if (rank == 0) print '(a, i0, a)', 'passed on ', ranks, ' ranks'

contains

  subroutine check(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (holds) return
    write (error_unit, '(4a)') 'FAILED: ', what, '; the last error was: ', dcgn_last_error()
    flush (error_unit)
    call dcgn_abort(world, 1)
  end subroutine

  function numbered(owner) result(array)
    integer, intent(in) :: owner
    integer :: array(7, 6, 5), i
    array = reshape([(1000 * owner + i, i = 1, size(array))], shape(array))
  end function

  subroutine shift(array, count)
    integer, intent(inout) :: array(*)
    integer, intent(in) :: count
    call dcgn_sendrecv_replace(array, count, DCGN_INTEGER, right, 0, left, 0, world, DCGN_STATUS_IGNORE)
  end subroutine

  subroutine check_kinds_of_buffer()
    integer :: u(7, 6, 5), theirs(7, 6, 5), count
    character(12) :: text
    type(dcgn_status) :: status
    u = numbered(rank)
    theirs = numbered(left)
    ! An element stands for all that follow it, and a count is of any kind.
    call dcgn_sendrecv(u(1, 1, 1), 7_int64, DCGN_INTEGER, right, 4, u(1, 2, 1), 9, DCGN_INTEGER, DCGN_ANY_SOURCE, &
                       4, world, status)
    call dcgn_get_count(status, DCGN_INTEGER, count)
    call check(count == 7 .and. status%DCGN_SOURCE == left .and. status%DCGN_TAG == 4, 'a status')
    call check(all(u(:, 2, 1) == theirs(:, 1, 1)), 'an element as a buffer')
    call shift(u(1, 1, 2), 84)
    call check(all(u(:, :, 2:3) == theirs(:, :, 2:3)), 'an array of assumed size')
    write (text, '(a, i0)') 'from rank ', rank
    call dcgn_bcast(text, len(text), DCGN_CHARACTER, 0, world)
    call check(text == 'from rank 0', 'a string')
  end subroutine

  subroutine check_sections()
    integer, asynchronous :: u(7, 6, 5), v(7, 6, 5)
    integer :: theirs(7, 6, 5), expected(7, 6, 5), run
    type(dcgn_request) :: requests(4)
    type(dcgn_exchange) :: halo
    type(dcgn_message) :: sends(2), receives(1)  ! the second send is skipped
    u = numbered(rank)
    theirs = numbered(left)

    v = 0
    expected = 0
    call dcgn_irecv(v(1, 2:5, 2:4), 12, DCGN_INTEGER, left, 0, world, requests(1))
    call dcgn_irecv(v(3, :, 1), 4, DCGN_INTEGER, left, 1, world, requests(2))
    call dcgn_barrier(world)
    call dcgn_isend(u(2:3, 1:3, 1:5:4), 12, DCGN_INTEGER, right, 0, world, requests(3))
    call dcgn_issend(u(1:7:2, 2, 2), 4, DCGN_INTEGER, right, 1, world, requests(4))
    call dcgn_waitall(4, requests, DCGN_STATUSES_IGNORE)
    expected(1, 2:5, 2:4) = reshape(theirs(2:3, 1:3, 1:5:4), [4, 3])
    expected(3, 1:4, 1) = theirs(1:7:2, 2, 2)
    call check(all(v == expected) .and. all(requests == DCGN_REQUEST_NULL), 'sections in nonblocking calls')

    ! No subarray has these strides, so only a blocking call takes them.
    call dcgn_irecv(v(7:1:-1, 1, 5), 7, DCGN_INTEGER, left, 0, world, requests(1), ierror)
    call check(ierror == DCGN_ERR_BUFFER .and. index(dcgn_last_error(), 'not contiguous') > 0, 'a reversed section')
    call dcgn_sendrecv(u(1:5:2, 1:2, 1), 6, DCGN_INTEGER, right, 0, v(7:1:-1, 1, 5), 7, DCGN_INTEGER, left, 0, &
                       world, DCGN_STATUS_IGNORE)
    expected(7:2:-1, 1, 5) = reshape(theirs(1:5:2, 1:2, 1), [6])
    call check(all(v == expected), 'irregular sections in a blocking call')

    ! [exchange]
    sends(1) = dcgn_message(u(7, :, :), 30, DCGN_INTEGER, right, 0)
    receives(1) = dcgn_message(v(:, :, 3), 30, DCGN_INTEGER, left, 0)
    call dcgn_exchange_create(size(sends), sends, size(receives), receives, world, halo)
    ! [end]
    do run = 1, 2
      u = u + 1
      call dcgn_exchange_start(halo)
      call dcgn_exchange_wait(halo)
      call check(all(reshape(v(:, :, 3), [6, 5]) == theirs(7, :, :) + run), 'a section in an exchange')
    end do
    call dcgn_exchange_free(halo)
  end subroutine

  subroutine check_components()
    type(particle), target :: own(5)
    type(particle), allocatable, target :: held(:)
    real(c_double), pointer :: masses(:)
    integer :: i
    own = [(particle(rank, i + rank), i = 1, 5)]
    allocate (held, source=own)
    call dcgn_bcast(held%mass, 5, DCGN_DOUBLE_PRECISION, 0, world)
    call check(all(held%id == rank) .and. all(held%mass == [1, 2, 3, 4, 5]), 'a component of an allocatable array')
    masses => held%mass
    call dcgn_allreduce(own([5, 1])%mass, masses(2:3), 2, DCGN_DOUBLE_PRECISION, DCGN_MIN, world)
    call check(all(held%mass == [1, 5, 1, 4, 5]), 'a vector subscript, and a section of a pointer to a component')
    held(:) = own
    call use_pointer(masses)
    call check(all(held%id == rank) .and. all(held%mass == own%mass + merge(0, 1, is_gfortran) * &
               [0, left - rank, left - rank, -rank, -rank]), 'a pointer to a component as an argument')
  end subroutine

  ! Here the compiler cannot see that the pointer is to a component.
  subroutine use_pointer(masses)
    real(c_double), pointer, asynchronous :: masses(:)
    real(c_double) :: nothing(1)
    type(dcgn_request) :: request
    call dcgn_sendrecv_replace(masses(2:3), 2, DCGN_DOUBLE_PRECISION, right, 0, left, 0, world, DCGN_STATUS_IGNORE, &
                               ierror)
    if (.not. is_gfortran) then
      call dcgn_bcast(masses(4:5), 2, DCGN_DOUBLE_PRECISION, 0, world)
      return
    end if
    call check_refused('dcgn_sendrecv_replace', 'a wrong address')
    call dcgn_irecv(masses(2:3), 2, DCGN_DOUBLE_PRECISION, left, 0, world, request, ierror)
    call check_refused('dcgn_irecv', 'a wrong address')
    nothing = 0
    if (rank == 0) then
      call dcgn_reduce(nothing, masses(2:2), 1, DCGN_DOUBLE_PRECISION, DCGN_SUM, 0, world, ierror)
      call check_refused('dcgn_reduce', 'a wrong address')
      call dcgn_reduce(DCGN_IN_PLACE, nothing, 1, DCGN_DOUBLE_PRECISION, DCGN_SUM, 0, world)
    else  ! only the root's buffer counts
      call dcgn_reduce(nothing, masses(2:2), 1, DCGN_DOUBLE_PRECISION, DCGN_SUM, 0, world)
    end if
  end subroutine

  subroutine check_refused(name, cause)
    character(*), intent(in) :: name, cause
    character(:), allocatable :: text
    text = dcgn_last_error()
    call check(ierror == DCGN_ERR_BUFFER .and. index(text, name // ':') > 0 .and. index(text, cause) > 0 .and. &
               index(text, 'dcgn_type_vector') > 0, 'a refusal by ' // name)
  end subroutine

  ! gfortran's are refused with the arrays unharmed, and other compilers' work.
  subroutine check_lasting_components()
    type(dcgn_datatype), parameter :: t = DCGN_DOUBLE_PRECISION
    character(*), parameter :: gone = 'is gone when this call returns'
    type(particle), asynchronous :: own(5)
    type(particle), allocatable, asynchronous :: held(:)
    type(particle), pointer, asynchronous :: grid(:, :)
    real(c_double), asynchronous :: plain(5)
    type(dcgn_datatype) :: masses
    type(dcgn_request) :: request
    type(dcgn_exchange) :: exchange
    type(dcgn_message) :: messages(1)
    integer :: zeros(ranks), i
    own = [(particle(rank, i + rank), i = 1, 5)]
    allocate (held(5), grid(2, 3), source=particle(-1, 0))
    zeros = 0
    plain = 0

    call dcgn_irecv(held%mass, 5, t, left, 0, world, request, ierror)
    if (is_gfortran) then
      call check_refused('dcgn_irecv', gone)
      call dcgn_irecv(held(2:2)%mass, 1, t, left, 0, world, request, ierror)
      call check_refused('dcgn_irecv', gone)
      call dcgn_isend(grid%mass, 6, t, right, 0, world, request, ierror)
      call check_refused('dcgn_isend', gone)
      call dcgn_isend(plain + rank, 5, t, right, 0, world, request, ierror)
      call check_refused('dcgn_isend', gone)
      call dcgn_issend(own%mass, 5, t, right, 0, world, request, ierror)
      call check_refused('dcgn_issend', gone)
      call dcgn_ibcast(held%mass, 5, t, 0, world, request, ierror)
      call check_refused('dcgn_ibcast', gone)
      call dcgn_ireduce(plain, held%mass, 5, t, DCGN_SUM, rank, world, request, ierror)
      call check_refused('dcgn_ireduce', gone)
      call dcgn_iallreduce(held%mass, plain, 5, t, DCGN_SUM, world, request, ierror)
      call check_refused('dcgn_iallreduce', gone)
      call dcgn_igather(plain, 1, t, held%mass, 1, t, rank, world, request, ierror)
      call check_refused('dcgn_igather', gone)
      call dcgn_iscatter(held%mass, 1, t, plain, 1, t, rank, world, request, ierror)
      call check_refused('dcgn_iscatter', gone)
      call dcgn_iallgather(plain, 1, t, held%mass, 1, t, world, request, ierror)
      call check_refused('dcgn_iallgather', gone)
      call dcgn_ialltoall(held%mass, 1, t, plain, 1, t, world, request, ierror)
      call check_refused('dcgn_ialltoall', gone)
      call dcgn_ialltoallv(plain, zeros, zeros, t, held%mass, zeros, zeros, t, world, request, ierror)
      call check_refused('dcgn_ialltoallv', gone)
      messages(1) = dcgn_message(held%mass, 5, t, left, 0)
      call dcgn_exchange_create(0, messages, 1, messages, world, exchange, ierror)
      call check_refused('dcgn_exchange_create', gone)
      call check(all(held%id == -1) .and. all(held%mass == 0) .and. all(grid%id == -1), 'arrays after refusals')

      ! [component]
      call dcgn_type_vector(5, 1, storage_size(held) / storage_size(held%mass), DCGN_REAL8, masses)
      call dcgn_type_commit(masses)
      call dcgn_irecv(held(1)%mass, 1, masses, left, 0, world, request)
      ! [end]
      call dcgn_type_free(masses)
    end if
    call dcgn_send(own%mass, 5, t, right, 0, world)
    call dcgn_wait(request, DCGN_STATUS_IGNORE)
    call check(all(held%id == -1) .and. all(held%mass == [(i + left, i = 1, 5)]), 'a component in a request')
    deallocate (held, grid)
  end subroutine

  ! These start at 0, as gfortran's temporaries do.
  subroutine check_bounds_from_zero()
    integer, asynchronous :: fixed(0:1, 0:1), assumed(2)
    integer, allocatable, asynchronous :: held(:)
    integer, pointer, asynchronous :: pointed(:)
    type(dcgn_request) :: requests(4)
    integer :: i
    allocate (held(0:1), pointed(0:1))
    call dcgn_irecv(fixed, 2, DCGN_INTEGER, left, 1, world, requests(1))
    call dcgn_irecv(held, 2, DCGN_INTEGER, left, 2, world, requests(2))
    call dcgn_irecv(pointed, 2, DCGN_INTEGER, left, 3, world, requests(3))
    call receive_assumed(assumed, requests(4))
    do i = 1, 4
      call dcgn_send([rank, i], 2, DCGN_INTEGER, right, i, world)
    end do
    call dcgn_waitall(4, requests, DCGN_STATUSES_IGNORE)
    call check(all([fixed(:, 0), held, pointed, assumed] == [(left, i, i = 1, 4)]), 'bounds from 0')
    deallocate (pointed)
  end subroutine

  subroutine receive_assumed(array, request)
    integer, asynchronous :: array(0:*)
    type(dcgn_request), intent(inout) :: request
    call dcgn_irecv(array, 2, DCGN_INTEGER, left, 4, world, request)
  end subroutine

  subroutine check_requests()
    integer, asynchronous :: got
    integer :: which
    logical :: flag
    type(dcgn_request) :: requests(3)
    type(dcgn_status) :: status
    call dcgn_irecv(got, 1, DCGN_INTEGER, left, 0, world, requests(3))
    call dcgn_test(requests(3), flag, status)
    call check(.not. flag, 'a test before the send')
    call dcgn_barrier(world)
    call dcgn_ssend(rank + 5, 1, DCGN_INTEGER, right, 0, world)
    call dcgn_waitany(3, requests, which, status)
    call check(which == 3 .and. got == left + 5 .and. status%DCGN_ERROR == DCGN_SUCCESS, 'waitany')
    call dcgn_testany(3, requests, which, flag, DCGN_STATUS_IGNORE)
    call check(flag .and. which == DCGN_UNDEFINED, 'testany of null requests')
  end subroutine

  subroutine check_collectives()
    type, bind(c) :: located
      real(c_double) :: value
      integer(c_int) :: index
    end type
    type(located) :: best
    integer :: table(2, ranks), i
    integer, allocatable :: gathered(:)
    integer, asynchronous :: total
    complex :: wave(2)
    logical :: anyone
    type(dcgn_request) :: request

    wave = (1.0, -2.0)
    call dcgn_allreduce(DCGN_IN_PLACE, wave, 2, DCGN_COMPLEX, DCGN_SUM, world)
    call dcgn_allreduce(rank == 0, anyone, 1, DCGN_LOGICAL, DCGN_LOR, world)
    call dcgn_allreduce(located(rank, rank), best, 1, DCGN_DOUBLE_INT, DCGN_MAXLOC, world)
    call check(all(wave == ranks * (1.0, -2.0)) .and. anyone .and. best%index == ranks - 1, 'reductions')

    table = -1
    call dcgn_allgather(rank, 1, DCGN_INTEGER, table(2, :), 1, DCGN_INTEGER, world)
    call check(all(table(1, :) == -1) .and. all(table(2, :) == [(i, i = 0, ranks - 1)]), 'a section in a collective')
    if (rank == 0) allocate (gathered(ranks))
    call dcgn_gatherv(rank, 1, DCGN_INTEGER, gathered, -table(1, :), ranks - 1 - table(2, :), DCGN_INTEGER, 0, world)
    if (rank == 0) call check(all(gathered == table(2, ranks:1:-1)), 'gatherv')

    total = 1
    call dcgn_iallreduce(DCGN_IN_PLACE, total, 1, DCGN_INTEGER, DCGN_SUM, world, request)
    call dcgn_wait(request, DCGN_STATUS_IGNORE)
    call check(total == ranks, 'iallreduce')
  end subroutine

  ! Each blocking call gets rows, which are copied, and its nonblocking form gets columns.
  subroutine check_every_collective()
    integer, asynchronous :: mine(ranks, ranks), got(ranks, ranks)
    integer :: own(ranks), all_ranks(ranks), ones(ranks), backwards(ranks), last, i
    type(dcgn_request) :: request
    type(dcgn_datatype), parameter :: t = DCGN_INTEGER
    last = ranks - 1
    all_ranks = [(i, i = 0, last)]
    own = 10 * rank + all_ranks
    ones = 1
    backwards = last - all_ranks
    mine(1, :) = own
    got = -1
    call dcgn_reduce(mine(1, :), got(1, :), ranks, t, DCGN_MAX, last, world)
    call check(all(got(1, :) == merge(10 * last + all_ranks, -1, rank == last)), 'reduce')
    call dcgn_scan(mine(1, :), got(1, :), ranks, t, DCGN_MAX, world)
    call check(all(got(1, :) == own), 'scan')
    call dcgn_exscan(mine(1, :), got(1, :), ranks, t, DCGN_MAX, world)
    call check(rank == 0 .or. all(got(1, :) == own - 10), 'exscan')
    call dcgn_reduce_scatter_block(mine(1, :), got(1, :), 1, t, DCGN_MIN, world)
    call check(got(1, 1) == rank, 'reduce_scatter_block')
    call dcgn_gather(mine(1, :), 1, t, got(1, :), 1, t, last, world)
    call check(rank /= last .or. all(got(1, :) == 10 * all_ranks), 'gather')
    call dcgn_scatter(mine(1, :), 1, t, got(1, :), 1, t, last, world)
    call check(got(1, 1) == 10 * last + rank, 'scatter')
    call dcgn_alltoall(mine(1, :), 1, t, got(1, :), 1, t, world)
    call check(all(got(1, :) == 10 * all_ranks + rank), 'alltoall')
    call dcgn_scatterv(mine(1, :), ones, backwards, t, got(1, :), 1, t, 0, world)
    call check(got(1, 1) == last - rank, 'scatterv')
    call dcgn_allgatherv(mine(1, :), 1, t, got(1, :), ones, backwards, t, world)
    call check(all(got(1, :) == 10 * backwards), 'allgatherv')
    call dcgn_alltoallv(mine(1, :), ones, all_ranks, t, got(1, :), ones, backwards, t, world)
    call check(all(got(1, :) == 10 * backwards + rank) .and. all(got(2:, :) == -1), 'alltoallv')

    mine(:, 1) = own
    call dcgn_ireduce(mine, got, ranks, t, DCGN_MAX, last, world, request)
    call dcgn_wait(request, DCGN_STATUS_IGNORE)
    call check(rank /= last .or. all(got(:, 1) == own), 'ireduce')
    call dcgn_igather(mine, 1, t, got, 1, t, last, world, request)
    call dcgn_wait(request, DCGN_STATUS_IGNORE)
    call check(rank /= last .or. all(got(:, 1) == 10 * all_ranks), 'igather')
    call dcgn_iscatter(mine, 1, t, got, 1, t, last, world, request)
    call dcgn_wait(request, DCGN_STATUS_IGNORE)
    call check(got(1, 1) == 10 * last + rank, 'iscatter')
    call dcgn_iallgather(mine, 1, t, got, 1, t, world, request)
    call dcgn_wait(request, DCGN_STATUS_IGNORE)
    call check(all(got(:, 1) == 10 * all_ranks), 'iallgather')
    call dcgn_ialltoall(mine, 1, t, got, 1, t, world, request)
    call dcgn_wait(request, DCGN_STATUS_IGNORE)
    call check(all(got(:, 1) == 10 * all_ranks + rank), 'ialltoall')
    call dcgn_ialltoallv(mine, ones, all_ranks, t, got, ones, backwards, t, world, request)
    call dcgn_wait(request, DCGN_STATUS_IGNORE)
    call check(all(got(:, 1) == 10 * backwards + rank), 'ialltoallv')
    call dcgn_ibcast(mine, ranks, t, 0, world, request)
    call dcgn_wait(request, DCGN_STATUS_IGNORE)
    call check(all(mine(:, 1) == all_ranks), 'ibcast')
  end subroutine

  subroutine check_mesh()
    type(dcgn_comm) :: mesh
    integer :: dims(2), at(2), source, dest
    logical :: periods(2)
    dims = [0, 1]
    call dcgn_dims_create(ranks, 2, dims)
    call dcgn_cart_create(world, 2, dims, [.true., .false.], .false., mesh)
    call dcgn_cart_get(mesh, 2, dims, periods, at)
    call dcgn_cart_shift(mesh, 0, 1, source, dest)
    call check(all(at == [rank, 0]) .and. periods(1) .and. .not. periods(2) .and. dest == right, 'a mesh')
    call dcgn_comm_free(mesh)
  end subroutine

  subroutine check_refusals()
    integer, target :: u(4, 4)
    type(dcgn_comm) :: never_made
    type(dcgn_request) :: request
    u = 0
    call dcgn_barrier(never_made, ierror)
    call check(ierror == DCGN_ERR_COMM, 'a null communicator')
    call dcgn_send(u, 1, dcgn_datatype(99), 0, 0, world, ierror)
    call check(ierror == DCGN_ERR_TYPE, 'an unknown type')
    call dcgn_send(u, 2.0, DCGN_INTEGER, 0, 0, world, ierror)
    call check(ierror == DCGN_ERR_ARG, 'a count that is no integer')
    call dcgn_send(u(1, :), 5, DCGN_INTEGER, 0, 0, world, ierror)
    call check(ierror == DCGN_ERR_COUNT, 'a count beyond its section')
    call dcgn_bcast(u(1, :), 5, DCGN_INTEGER, 0, world, ierror)
    call check(ierror == DCGN_ERR_COUNT, 'a collective beyond its section')
    call dcgn_allgather(u(:, 1), 4 / ranks + 1, DCGN_INTEGER, u(1, :), 4 / ranks + 1, DCGN_INTEGER, world, ierror)
    call check(ierror == DCGN_ERR_COUNT, 'equal parts beyond their section')
    call dcgn_allgatherv(rank, 1, DCGN_INTEGER, u(1, :), spread(1, 1, ranks), spread(4, 1, ranks), DCGN_INTEGER, &
                         world, ierror)
    call check(ierror == DCGN_ERR_COUNT, 'a displacement beyond its section')
    call dcgn_ibcast(u(1, :), 4, DCGN_INTEGER, 0, world, request, ierror)
    call check(ierror == DCGN_ERR_BUFFER, 'a section in a nonblocking collective')
    if (is_gfortran) then
      call dcgn_isend(c_loc(u), 1, DCGN_INTEGER, 0, 0, world, request, ierror)
      call check(ierror == DCGN_ERR_BUFFER .and. index(dcgn_last_error(), 'c_f_pointer') > 0, 'a c_ptr as a buffer')
    end if
    call dcgn_stream_comm(runtime, 0, c_null_ptr, 0, never_made, ierror)
    call check(ierror == DCGN_ERR_ARG .and. index(dcgn_last_error(), 'no GPU 0') > 0, 'a stream with no GPU')
  end subroutine
end program
