joulery_part(sense joulery_meter joulery_model joulery_collect joulery_wire
             Threads::Threads ${CMAKE_DL_LIBS})
