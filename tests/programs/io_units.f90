! Formatted, unformatted and direct-access units. The last is left to the flush at exit.
program io_units
  implicit none
  integer :: i, n
  real(8) :: field(40000)
  field = 1
  open (10, file='text')
  do i = 1, 3000
    write (10, '(i9)') i ! mark: write
  end do
  rewind (10)
  do i = 1, 3000
    read (10, *) n ! mark: read
  end do
  close (10)
  open (11, file='binary', form='unformatted')
  write (11) field
  rewind (11)
  read (11) field
  close (11)
  open (12, file='direct', access='direct', recl=8)
  write (12, rec=100) field(1)
  print *, n
end program
