if(NOT CLUSTER_FOUND)
  return()
endif()

joulery_library(cluster/client USES runs/store base/protocol LINKS PkgConfig::CLUSTER)
joulery_library(cluster/agent USES cluster/client)
joulery_library(cluster/accounting USES plan/tags base/database)
joulery_library(cluster/controller USES cluster/accounting cluster/client model/fit model/tables
                base/http)
