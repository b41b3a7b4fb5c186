! Every construct, a known number of times, on teams of two. It checks its own results.
module parts
  use omp_lib
  implicit none
contains
  subroutine loops(items)
    integer, intent(in) :: items
    integer :: round, i, total
    do round = 1, 25
      total = 0
      !$omp parallel ! mark: loops
      !$omp do schedule(dynamic) reduction(+:total)
      do i = 1, items
        total = total + i
      end do
      !$omp end parallel
      if (total /= items * (items + 1) / 2) error stop "loops"
    end do
  end subroutine

  subroutine sharing()
    integer :: counts(4), copied
    real :: field(100)
    counts = 0
    !$omp parallel private(copied)
    !$omp sections
    !$omp section
    counts(1) = 1
    !$omp section
    counts(2) = 1
    !$omp end sections
    !$omp single
    copied = 7
    !$omp end single copyprivate(copied)
    if (copied /= 7) error stop "single"
    !$omp master
    counts(3) = 1
    !$omp end master
    !$omp barrier
    !$omp workshare
    field = 2
    !$omp end workshare nowait
    !$omp end parallel
    if (sum(counts) /= 3 .or. sum(field) /= 200) error stop "sharing"
  end subroutine

  subroutine exclusion()
    integer :: i, next, count
    real(selected_real_kind(18)) :: wide
    integer(omp_lock_kind) :: lock
    integer(omp_nest_lock_kind) :: nest
    call omp_init_lock(lock)
    call omp_init_nest_lock(nest)
    next = 1
    count = 0
    wide = 0
    !$omp parallel
    !$omp critical
    count = count + 1
    !$omp end critical
    !$omp atomic
    wide = wide + 1
    !$omp do ordered schedule(dynamic)
    do i = 1, 10
      !$omp ordered
      if (next /= i) error stop "ordered"
      next = next + 1
      !$omp end ordered
    end do
    call omp_set_lock(lock)
    call omp_unset_lock(lock)
    call omp_set_nest_lock(nest)
    if (omp_test_nest_lock(nest) /= 2) error stop "nest"
    call omp_unset_nest_lock(nest)
    call omp_unset_nest_lock(nest)
    !$omp end parallel
    if (count /= 2 .or. wide /= 2) error stop "exclusion"
  end subroutine

  subroutine tasks()
    integer :: value, seen, i, hits(8)
    integer(omp_event_handle_kind) :: event
    integer, allocatable :: private_data(:)
    private_data = [1, 2, 3]
    hits = 0
    !$omp parallel
    !$omp single
    !$omp task depend(out: value)
    value = 5
    !$omp end task
    !$omp task depend(in: value) firstprivate(private_data) untied
    seen = value + sum(private_data)
    !$omp end task
    !$omp taskwait
    !$omp taskgroup
    !$omp task detach(event)
    call omp_fulfill_event(event)
    !$omp end task
    !$omp end taskgroup
    !$omp taskloop num_tasks(4)
    do i = 8, 1, -1
      hits(i) = hits(i) + 1
    end do
    !$omp end single
    !$omp end parallel
    if (seen /= 11 .or. any(hits /= 1)) error stop "tasks"
  end subroutine

  subroutine nested()
    call omp_set_max_active_levels(2)
    !$omp parallel
    !$omp parallel
    if (omp_get_level() /= 2) error stop "nested"
    !$omp cancel parallel if (omp_get_thread_num() == 0)
    !$omp end parallel
    !$omp end parallel
  end subroutine
end module

program constructs
  use parts
  call loops(40)
  call sharing()
  call exclusion()
  call tasks()
  call nested()
  print "(a)", "done"
end program
