! OpenMP and the region API from Fortran.
program constructs
  use joulery
  use omp_lib
  implicit none
  character(len=20) :: padded = "solve"
  integer :: step, i, total, threads, late
  integer(omp_event_handle_kind) :: event

  total = 0
  call omp_set_num_threads(3_8)
  call omp_set_max_active_levels(2)
  do step = 1, 20
    call joulery_region_begin(padded)
    !$omp parallel do reduction(+:total) schedule(dynamic) ! LOOP
    do i = 1, 100
      total = total + i
      if (i == 1) threads = omp_get_num_threads()
    end do
    call joulery_region_end("solve")
    call joulery_work(1)
  end do
  call joulery_work(0.5)
  call joulery_work(0.25d0)

  !$omp parallel num_threads(2)
  !$omp parallel num_threads(2) ! INNER
  !$omp atomic
  total = total + 1
  !$omp end parallel
  !$omp barrier
  !$omp single
  !$omp taskloop num_tasks(4) untied reduction(+:total) ! TASKLOOP
  do i = 1, 100
    total = total + i
  end do
  !$omp task detach(event) shared(late)
  late = 7
  !$omp end task
  call omp_fulfill_event(event)
  !$omp taskwait
  !$omp end single
  !$omp end parallel

  !$omp target teams distribute parallel do reduction(+:total) map(tofrom:total)
  do i = 1, 1000
    total = total + i
  end do
  print *, total, threads, late
end program
