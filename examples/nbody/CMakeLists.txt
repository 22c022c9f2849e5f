# Builds with joulery's tests. docs/guide-researcher.md builds it alone.
find_package(OpenMP REQUIRED COMPONENTS C)
add_executable(nbody nbody.c)
target_link_libraries(nbody PRIVATE joulery::joulery OpenMP::OpenMP_C m)
