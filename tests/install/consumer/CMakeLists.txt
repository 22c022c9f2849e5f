# A program from outside, which knows only an installed joulery.
cmake_minimum_required(VERSION 3.16)
project(sum C)
find_package(joulery 0.1 REQUIRED)

add_executable(shared sum.c)
target_link_libraries(shared joulery::joulery)
add_executable(static sum.c)
target_link_libraries(static joulery::static)
