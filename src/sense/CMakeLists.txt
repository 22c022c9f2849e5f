joulery_part(sense joulery_meter joulery_model Threads::Threads ${CMAKE_DL_LIBS})
