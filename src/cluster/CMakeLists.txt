if(CLUSTER_FOUND)
  joulery_part(cluster joulery_books joulery_fit joulery_plan joulery_uplink)
endif()
