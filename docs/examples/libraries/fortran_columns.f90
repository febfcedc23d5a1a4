! A loop, a search and reductions from Fortran.
! gfortran -frecursive $(pkg-config --variable=includedir fastexec)/fastexec/fastexec.f90 \
!     fortran_columns.f90 $(pkg-config --libs fastexec)
module columns
  use fastexec
  implicit none
  integer, parameter :: rows = 20000, n = 2000
  real(c_double) :: totals(n)
contains
  ! The range counts from 0 and leaves out its end, so its items are first + 1 to last.
  subroutine add_columns(first, last, arg) bind(c)
    integer(c_size_t), value :: first, last
    type(c_ptr), value :: arg
    real(c_double) :: column(rows) ! without -frecursive, all threads would share this
    integer(c_size_t) :: j
    do j = first + 1, last
      column = real(j, c_double)
      totals(j) = sum(column)
    end do
  end subroutine

  function find_large(first, last, arg) bind(c) result(found)
    integer(c_size_t), value :: first, last
    type(c_ptr), value :: arg
    integer(c_size_t) :: found
    do found = first, last - 1
      if (totals(found + 1) > 1000 * rows) return
    end do
    found = last
  end function

  subroutine count_wrong(first, last, partial, arg) bind(c)
    integer(c_size_t), value :: first, last
    type(c_ptr), value :: partial, arg
    integer(c_size_t), pointer :: wrong
    integer(c_size_t) :: j
    call c_f_pointer(partial, wrong)
    do j = first + 1, last
      if (nint(totals(j)) /= rows * j) wrong = wrong + 1
    end do
  end subroutine

  subroutine add_counts(left, right, arg) bind(c)
    type(c_ptr), value :: left, right, arg
    integer(c_size_t), pointer :: total, more
    call c_f_pointer(left, total)
    call c_f_pointer(right, more)
    total = total + more
  end subroutine
end module

program main
  use columns
  implicit none
  integer(c_size_t), parameter :: zero = 0, items = n
  integer(c_size_t), target :: wrong
  integer(c_size_t) :: at
  real(c_double) :: found

  if (fx_parallel_for(c_null_ptr, zero, items, zero, add_columns, c_null_ptr) /= 0) error stop 1

  wrong = 0
  if (fx_parallel_reduce(c_null_ptr, zero, items, zero, c_loc(wrong), c_sizeof(wrong), &
                         count_wrong, add_counts, c_null_ptr) /= 0) error stop 2
  print '(i0, a, i0, a)', wrong, ' columns wrong, on ', fx_forkjoin_parallelism(c_null_ptr), &
    ' threads'
  if (wrong /= 0 .or. fx_forkjoin_index() /= 0) error stop 3

  if (fx_parallel_find_first(c_null_ptr, zero, items, find_large, c_null_ptr, at) /= 0) error stop 4
  if (at + 1 /= 1001) error stop 5
  if (fx_parallel_sum(c_null_ptr, totals, items, found) /= 0) error stop 6
  if (nint(found / rows) /= n * (n + 1) / 2) error stop 7
  if (fx_parallel_min(c_null_ptr, totals, items, found, at) /= 0) error stop 8
  if (at + 1 /= 1) error stop 9
  if (fx_parallel_max(c_null_ptr, totals, items, found, at) /= 0) error stop 10
  if (at + 1 /= n) error stop 11
end program
