add_library(joulery_cli STATIC cli.c)
target_link_libraries(joulery_cli PUBLIC joulery_base)

# The front program holds the commands that must start fast, and links no heavy library.
joulery_program(joulery bin
  SOURCES main.c mark.c run.c sensors.c show.c steering_options.c
  LINKS joulery_cli joulery_control joulery_job joulery_view)

# helper_command(NAME LINK...): NAME.c as the program that `joulery NAME` executes.
function(helper_command name)
  joulery_program(joulery-${name} ${JOULERY_LIBEXEC} SOURCES ${name}.c LINKS joulery_cli ${ARGN})
endfunction()
helper_command(explain joulery_explain)
helper_command(estimate joulery_sense joulery_table)
helper_command(measure joulery_job)
helper_command(predict joulery_plan joulery_table joulery_view)
helper_command(tags joulery_tags joulery_view)
helper_command(learn joulery_job joulery_view)
target_sources(joulery-learn PRIVATE steering_options.c)
helper_command(tune joulery_tune)
helper_command(kernel)
helper_command(regress joulery_fit joulery_table)
helper_command(compare joulery_job joulery_report)
helper_command(cost joulery_report)
helper_command(report joulery_report)
helper_command(import joulery_import)
helper_command(export joulery_report)
helper_command(list joulery_report)
helper_command(prune joulery_store)

joulery_program(jouleryd sbin SOURCES jouleryd.c LINKS joulery_cli joulery_control)
# The unit names the prefix, which is known only when installing.
install(CODE "configure_file(${PROJECT_SOURCE_DIR}/packaging/jouleryd.service.in
                             ${PROJECT_BINARY_DIR}/jouleryd.service @ONLY)")
install(FILES ${PROJECT_BINARY_DIR}/jouleryd.service DESTINATION lib/systemd/system)
helper_command(allocate joulery_sim)
helper_command(collector joulery_sense)
helper_command(record joulery_job joulery_view)
foreach(name calibrate proportion)
  helper_command(${name} joulery_calibrate joulery_report joulery_view)
  target_sources(joulery-${name} PRIVATE bench.c)
endforeach()
helper_command(sim joulery_sim)
helper_command(fit joulery_sim)
