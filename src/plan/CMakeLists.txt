joulery_library(plan USES model)
joulery_library(plan/tags USES plan runs/store base/protocol)
joulery_library(plan/tables USES plan/tags model/fit base/table)
joulery_library(plan/sim USES plan runs/report model/tables)
