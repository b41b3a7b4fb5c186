! Procedures and parallel regions that must be reported alike, however they are built.
! The loops do fixed work, so a loaded machine changes no count of samples.
module grid
  implicit none
  integer, parameter :: steps = 2500000
  double precision, volatile :: sink = 1
contains
  subroutine sweep() ! mark: sweep
    integer :: i, j
    double precision :: x
    !$omp parallel do private(j, x) num_threads(2) ! mark: region of sweep
    do i = 1, 2
      x = sink; do j = 1, steps; x = 1 / (x + 1) + 1; end do; sink = x ! mark: in sweep
    end do
    call step()
  contains
    subroutine step() ! mark: step of sweep
      x = sink; do j = 1, steps; x = 1 / (x + 2) + 1; end do; sink = x ! mark: in step of sweep
    end subroutine
  end subroutine
end module

subroutine relax() ! mark: relax
  use grid, only: steps, sink
  implicit none
  integer :: i
  double precision :: x
  x = sink; do i = 1, steps; x = 1 / (x + 3) + 1; end do; sink = x ! mark: in relax
  call step()
contains
  subroutine step() ! mark: step of relax
    integer :: j
    double precision :: y
    !$omp parallel private(j, y) num_threads(2) ! mark: region of step
    y = sink; do j = 1, steps; y = 1 / (y + 4) + 1; end do; sink = y ! mark: in step of relax
    !$omp end parallel
  end subroutine
end subroutine

program solver ! mark: solver
  use grid
  implicit none
  integer :: i
  double precision :: x
  call sweep()
  call relax()
  !$omp parallel private(i, x) num_threads(2) ! mark: region of solver
  x = sink; do i = 1, steps; x = 1 / (x + 5) + 1; end do; sink = x ! mark: in solver
  !$omp end parallel
end program
