# The views, bundled with the parts of ECharts and CodeMirror that they use. npm installs into the build folder.
option(JOULERY_PAGES "Build the pages of 'joulery report' and 'joulery serve'" ON)
find_program(NPM npm)

set(lock ${CMAKE_CURRENT_SOURCE_DIR}/package-lock.json)
set(modules ${CMAKE_CURRENT_BINARY_DIR}/node_modules)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${lock})
file(SHA256 ${lock} version)
set(installed ${modules}/.installed-${version})

if(JOULERY_PAGES AND NPM AND NOT EXISTS ${installed})
  message(STATUS "Installing the pages' packages with npm")
  file(COPY package.json ${lock} DESTINATION .)
  execute_process(
    COMMAND ${NPM} ci --omit=dev --ignore-scripts --prefer-offline --no-audit --no-fund
            --fetch-retries=0 --loglevel=error
    WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
    TIMEOUT 120 RESULT_VARIABLE status OUTPUT_QUIET)
  if(status EQUAL 0)
    file(TOUCH ${installed})
  endif()
endif()

if(JOULERY_PAGES AND EXISTS ${installed})
  set(has_pages ON)
endif()
add_feature_info("pages" has_pages "for 'joulery report' and 'serve'; need npm and its registry")
if(NOT has_pages)
  return()
endif()

set(folder ${PROJECT_BINARY_DIR}/share/joulery/web)
set(entries report.js report.css)
if(PORTAL_FOUND)
  list(APPEND entries portal.js portal.css portal.html)
endif()
list(TRANSFORM entries PREPEND ${folder}/ OUTPUT_VARIABLE bundles)
file(GLOB sources CONFIGURE_DEPENDS *.js *.css *.html portal/*.js sections/*.js)
add_custom_command(
  OUTPUT ${bundles}
  COMMAND ${CMAKE_COMMAND} -E env NODE_PATH=${modules} ${modules}/.bin/esbuild ${entries}
          --bundle --minify --target=es2020 --legal-comments=eof --log-level=warning
          "--define:process.env.NODE_ENV=\"production\"" --loader:.html=copy --outdir=${folder}
          "--banner:js=/*! With Apache ECharts (Apache-2.0) and ZRender (BSD-3-Clause). */"
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  DEPENDS ${sources} ${installed}
  VERBATIM)
add_custom_target(pages ALL DEPENDS ${bundles})
install(FILES ${bundles} DESTINATION share/joulery/web)
install(FILES ${modules}/echarts/LICENSE ${modules}/echarts/NOTICE DESTINATION share/doc/joulery/echarts)
install(FILES ${modules}/zrender/LICENSE DESTINATION share/doc/joulery/zrender)
install(FILES ${modules}/@codemirror/view/LICENSE DESTINATION share/doc/joulery/codemirror)
