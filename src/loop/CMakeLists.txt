# A part of libjoulery (see src/probe), so it links libc alone and exports only what it marks.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(loop_objects OBJECT ${sources})
target_include_directories(loop_objects PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
set_target_properties(loop_objects PROPERTIES C_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON)
