! Writes numbers as text, or with an argument in binary.
program output
  implicit none
  integer :: i
  real(8) :: values(10)

  if (command_argument_count() > 0) then
    open(10, file='numbers', form='unformatted', access='stream')
  else
    open(10, file='numbers')
  end if
  do i = 1, 100000
    values = sqrt(real(i, 8))
    call save(values)
  end do

contains

  subroutine save(numbers)
    real(8), intent(in) :: numbers(10)
    integer :: j

    if (command_argument_count() > 0) then
      do j = 1, 30
        write(10) numbers(1)
      end do
    else
      write(10, '(10es24.16)') numbers ! mark: formatted_io
    end if
  end subroutine
end program
