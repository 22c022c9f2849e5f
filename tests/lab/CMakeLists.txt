add_executable(burn burn.c)
