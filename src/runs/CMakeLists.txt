joulery_library(runs/store USES meter model profile)
joulery_library(runs/report USES runs/store base/protocol base/table)
joulery_library(runs/import USES runs/report meter/sensors)
