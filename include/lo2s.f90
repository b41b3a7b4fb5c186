! The calls of lo2s.h for Fortran 2008. Compile this file with the program; there is nothing to link.
! Without liblo2s_preload.so every call does nothing, and the queries give -1.
module lo2s
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: lo2s_region_begin, lo2s_region_end, lo2s_metric, lo2s_pause, lo2s_resume
  public :: lo2s_query, lo2s_query_names

  integer, parameter, public :: LO2S_RISING = 0, LO2S_RATE = 1

  ! As in lo2s.h: the name that the library answers, and the places in its table of calls.
  integer(c_int), parameter :: CONFSTR_NAME = int(z'6c6f3273', c_int)
  integer, parameter :: AT_BEGIN = 1, AT_END = 2, AT_METRIC = 3, AT_PAUSE = 4, AT_RESUME = 5, &
                        AT_QUERY = 6, AT_NAMES = 7

  interface
    type(c_ptr) function confstr(name, buffer, bytes) bind(c)
      import
      integer(c_int), value :: name
      type(c_ptr), value :: buffer
      integer(c_size_t), value :: bytes
    end function

    type(c_ptr) function errno_location() bind(c, name='__errno_location')
      import
    end function

    integer(c_size_t) function strlen(text) bind(c)
      import
      type(c_ptr), value :: text
    end function
  end interface

  abstract interface
    subroutine plain_call() bind(c)
    end subroutine

    subroutine begin_call(name, length) bind(c)
      import
      character(kind=c_char), intent(in) :: name(*)
      integer(c_size_t), value :: length
    end subroutine

    subroutine metric_call(name, length, amount) bind(c)
      import
      character(kind=c_char), intent(in) :: name(*)
      integer(c_size_t), value :: length
      real(c_double), value :: amount
    end subroutine

    integer(c_int) function query_call(which, values, room) bind(c)
      import
      integer(c_int), value :: which, room
      real(c_double), intent(inout) :: values(*)
    end function

    integer(c_int) function names_call(which, names, room) bind(c)
      import
      integer(c_int), value :: which, room
      type(c_ptr), intent(inout) :: names(*)
    end function
  end interface

contains

  ! Asks each time: Fortran has no atomic variable in which threads could share the answer.
  recursive logical function found(place, address)
    integer, intent(in) :: place
    type(c_funptr), intent(out) :: address
    type(c_ptr) :: answer
    type(c_funptr), pointer :: table(:)
    integer(c_int), pointer, volatile :: errno
    integer(c_int) :: saved_errno
    call c_f_pointer(errno_location(), errno)
    saved_errno = errno
    answer = confstr(CONFSTR_NAME, c_null_ptr, 0_c_size_t)
    errno = saved_errno
    found = c_associated(answer)
    address = c_null_funptr
    if (.not. found) return
    call c_f_pointer(answer, table, [AT_NAMES])
    address = table(place)
  end function

  recursive subroutine call_plain(place)
    integer, intent(in) :: place
    type(c_funptr) :: address
    procedure(plain_call), pointer :: routine
    if (.not. found(place, address)) return
    call c_f_procpointer(address, routine)
    call routine()
  end subroutine

  recursive subroutine lo2s_region_begin(name)
    character(*), intent(in) :: name
    type(c_funptr) :: address
    procedure(begin_call), pointer :: routine
    if (.not. found(AT_BEGIN, address)) return
    call c_f_procpointer(address, routine)
    call routine(name, len_trim(name, c_size_t))
  end subroutine

  recursive subroutine lo2s_region_end()
    call call_plain(AT_END)
  end subroutine

  recursive subroutine lo2s_metric(name, amount)
    character(*), intent(in) :: name
    real(c_double), intent(in) :: amount
    type(c_funptr) :: address
    procedure(metric_call), pointer :: routine
    if (.not. found(AT_METRIC, address)) return
    call c_f_procpointer(address, routine)
    call routine(name, len_trim(name, c_size_t), amount)
  end subroutine

  recursive subroutine lo2s_pause()
    call call_plain(AT_PAUSE)
  end subroutine

  recursive subroutine lo2s_resume()
    call call_plain(AT_RESUME)
  end subroutine

  recursive integer function lo2s_query(which, values) result(stored)
    integer, intent(in) :: which
    real(c_double), intent(inout) :: values(:)
    type(c_funptr) :: address
    procedure(query_call), pointer :: routine
    stored = -1
    if (.not. found(AT_QUERY, address)) return
    call c_f_procpointer(address, routine)
    stored = routine(int(which, c_int), values, size(values, kind=c_int))
  end function

  recursive integer function lo2s_query_names(which, names) result(stored)
    integer, intent(in) :: which
    character(*), intent(inout) :: names(:)
    type(c_funptr) :: address
    procedure(names_call), pointer :: routine
    type(c_ptr) :: texts(size(names) + 1)
    character(kind=c_char), pointer :: letters(:)
    integer :: i, j
    stored = -1
    if (.not. found(AT_NAMES, address)) return
    call c_f_procpointer(address, routine)
    stored = routine(int(which, c_int), texts, size(names, kind=c_int))
    do i = 1, stored
      call c_f_pointer(texts(i), letters, [strlen(texts(i))])
      names(i) = ''
      do j = 1, min(size(letters), len(names))
        names(i)(j:j) = letters(j)
      end do
    end do
  end function

end module
