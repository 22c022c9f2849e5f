find_package(OpenMP REQUIRED COMPONENTS C)
add_executable(queens queens.c)
target_link_libraries(queens PRIVATE OpenMP::OpenMP_C)
