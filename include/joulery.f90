! The calls of joulery.h, for Fortran. Trailing blanks in a string are ignored.
!
!     use joulery
!     call joulery_region_begin("solve")
!     call joulery_region_end("solve")
!     call joulery_work(1)
!
! The module holds only interfaces, so programs link libjoulery and nothing more. For a compiler
! other than the one that built joulery.mod, compile this file first.
module joulery
  use, intrinsic :: iso_c_binding, only: c_bool, c_double, c_float, c_int, c_int32_t, c_int64_t
  implicit none
  private
  public :: joulery_region_begin, joulery_region_end, joulery_work, joulery_energy_j
  public :: joulery_resize_wanted, joulery_attach, joulery_version

  integer, parameter, public :: JOULERY_EXIT_RESIZE = 75

  interface
    subroutine joulery_region_begin(name)
      character(len=*), intent(in) :: name
    end subroutine

    subroutine joulery_region_end(name)
      character(len=*), intent(in) :: name
    end subroutine

    real(c_double) function joulery_energy_j() bind(c)
      import :: c_double
    end function

    logical(c_bool) function joulery_resize_wanted() bind(c, name="joulery_fortran_resize_wanted")
      import :: c_bool
    end function

    ! A blank folder stops reporting, as NULL does in C.
    integer(c_int) function joulery_attach(folder)
      import :: c_int
      character(len=*), intent(in) :: folder
    end function

    integer(c_int) function joulery_version() bind(c)
      import :: c_int
    end function
  end interface

  interface joulery_work
    subroutine work_double(units) bind(c, name="joulery_work")
      import :: c_double
      real(c_double), value :: units
    end subroutine

    subroutine work_float(units) bind(c, name="joulery_fortran_work_float")
      import :: c_float
      real(c_float), value :: units
    end subroutine

    subroutine work_int32(units) bind(c, name="joulery_fortran_work_int32")
      import :: c_int32_t
      integer(c_int32_t), value :: units
    end subroutine

    subroutine work_int64(units) bind(c, name="joulery_fortran_work_int64")
      import :: c_int64_t
      integer(c_int64_t), value :: units
    end subroutine
  end interface
end module
