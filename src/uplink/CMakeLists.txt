if(CLUSTER_FOUND)
  joulery_part(uplink joulery_store joulery_wire PkgConfig::CLUSTER)
endif()
