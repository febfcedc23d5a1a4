! Loops, searches and reductions for Fortran 2008. The C headers have the contracts.
!
! Compile everything that a loop's body calls with -frecursive. Otherwise gfortran gives all threads
! one copy of each large local array, and results are silently wrong.
!
! A pool of c_null_ptr is the shared one. Ranges and indices count from 0, and a range leaves out
! its end: the range from `first` to `last` is the items first + 1 to last of a Fortran array.
module fastexec
  use, intrinsic :: iso_c_binding
  implicit none

  abstract interface
    subroutine fx_range_fn(first, last, arg) bind(c)
      import
      integer(c_size_t), value :: first, last
      type(c_ptr), value :: arg
    end subroutine

    integer(c_size_t) function fx_find_fn(first, last, arg) bind(c)
      import
      integer(c_size_t), value :: first, last
      type(c_ptr), value :: arg
    end function

    subroutine fx_fold_fn(first, last, partial, arg) bind(c)
      import
      integer(c_size_t), value :: first, last
      type(c_ptr), value :: partial, arg
    end subroutine

    subroutine fx_combine_fn(left, right, arg) bind(c)
      import
      type(c_ptr), value :: left, right, arg
    end subroutine
  end interface

  interface
    integer(c_int) function fx_forkjoin_parallelism(pool) bind(c)
      import
      type(c_ptr), value :: pool
    end function

    integer(c_int) function fx_forkjoin_index() bind(c)
      import
    end function

    integer(c_int) function fx_parallel_for(pool, first, last, grain, body, arg) bind(c)
      import
      type(c_ptr), value :: pool, arg
      integer(c_size_t), value :: first, last, grain
      procedure(fx_range_fn) :: body
    end function

    integer(c_int) function fx_parallel_find_first(pool, first, last, find, arg, index) bind(c)
      import
      type(c_ptr), value :: pool, arg
      integer(c_size_t), value :: first, last
      procedure(fx_find_fn) :: find
      integer(c_size_t), intent(out) :: index
    end function

    integer(c_int) function fx_parallel_reduce(pool, first, last, grain, total, size, fold, &
                                               combine, arg) bind(c)
      import
      type(c_ptr), value :: pool, total, arg
      integer(c_size_t), value :: first, last, grain, size
      procedure(fx_fold_fn) :: fold
      procedure(fx_combine_fn) :: combine
    end function

    integer(c_int) function fx_parallel_sum(pool, items, count, sum) bind(c)
      import
      type(c_ptr), value :: pool
      real(c_double), intent(in) :: items(*)
      integer(c_size_t), value :: count
      real(c_double), intent(out) :: sum
    end function

    integer(c_int) function fx_parallel_min(pool, items, count, min, index) bind(c)
      import
      type(c_ptr), value :: pool
      real(c_double), intent(in) :: items(*)
      integer(c_size_t), value :: count
      real(c_double), intent(out) :: min
      integer(c_size_t), intent(out) :: index
    end function

    integer(c_int) function fx_parallel_max(pool, items, count, max, index) bind(c)
      import
      type(c_ptr), value :: pool
      real(c_double), intent(in) :: items(*)
      integer(c_size_t), value :: count
      real(c_double), intent(out) :: max
      integer(c_size_t), intent(out) :: index
    end function
  end interface
end module
