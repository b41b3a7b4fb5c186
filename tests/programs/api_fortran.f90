include '../../include/lo2s.f90'

program api_fortran
  use lo2s
  implicit none
  character(24) :: names(2) = 'none'
  double precision :: values(2) = 0
  integer :: named, stored
  call lo2s_region_begin('solve   ')
  call lo2s_metric('residual', 0.25d0)
  call lo2s_region_end()
  call lo2s_pause()
  call lo2s_metric('residual', 1d0)
  call lo2s_resume()
  named = lo2s_query_names(LO2S_RISING, names)
  stored = lo2s_query(LO2S_RISING, values)
  print '(3(i0, 1x), a)', named, stored, merge(1, 0, values(1) > 0), trim(names(1))
end program
