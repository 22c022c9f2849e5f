if(CLUSTER_FOUND)
  joulery_part(books joulery_database joulery_job joulery_table)
endif()
