! Makes the calls that are not about regions, and prints their results. The argument is the folder
! of a meter to attach to.
program calls
  use joulery
  implicit none
  character(len=4000) :: folder
  integer :: detached, missing, attached

  call get_command_argument(1, folder)
  detached = joulery_attach(" ")
  call joulery_work(100)
  missing = joulery_attach("/nonexistent")
  attached = joulery_attach(folder)
  call joulery_work(3)
  print *, joulery_version(), detached, missing, attached
  if (joulery_resize_wanted()) stop JOULERY_EXIT_RESIZE
end program
