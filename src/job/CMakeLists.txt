pkg_check_modules(LIBELF REQUIRED IMPORTED_TARGET libelf)

joulery_library(job WITH observers slurm USES meter/usage plan/tags)
joulery_library(job/calibrate USES meter/sensors model/fit base/table)
joulery_library(job/check USES meter/sensors)
joulery_library(job/tune USES job model/fit runs/report LINKS PkgConfig::LIBELF)
