joulery_library(meter USES base)
joulery_library(meter/collectors USES meter)
joulery_library(meter/sensors WITH sources USES meter/collectors model base/protocol
                LINKS Threads::Threads ${CMAKE_DL_LIBS})
joulery_library(meter/usage USES meter/sensors)
add_subdirectory(collectors/programs)
