joulery_part(runner joulery_job)
joulery_program(joulery-runner ${JOULERY_LIBEXEC} SOURCES programs/runner.c LINKS joulery_runner)
joulery_program(joulery-keeper ${JOULERY_LIBEXEC} SOURCES programs/keeper.c LINKS PkgConfig::PORTAL)
target_include_directories(joulery-keeper PRIVATE ${PROJECT_SOURCE_DIR}/src)
