joulery_part(collect joulery_meter)
add_subdirectory(programs)
