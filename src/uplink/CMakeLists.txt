pkg_check_modules(CLUSTER IMPORTED_TARGET GLOBAL libcurl libmicrohttpd munge sqlite3>=3.24)
add_feature_info(cluster CLUSTER_FOUND
                 "the controller and the agent (libcurl, libmicrohttpd, MUNGE and SQLite)")
if(CLUSTER_FOUND)
  joulery_part(uplink joulery_store joulery_wire PkgConfig::CLUSTER)
endif()
