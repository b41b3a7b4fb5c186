add_executable(describe_options describe_options.c)
target_link_libraries(describe_options PRIVATE lo2s_collector_options)
set_target_properties(describe_options PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# Installs a template as DESTINATION, with the version and the table of options filled in.
function(install_template template destination)
  # These are left for describe_options.
  foreach(mark PARAGRAPHS VALUE_CASES FLAGS)
    set(${mark} @${mark}@)
  endforeach()
  string(MAKE_C_IDENTIFIER ${template} name)
  set(file ${CMAKE_CURRENT_BINARY_DIR}/${name}.out)
  configure_file(${template} ${name}.in @ONLY)
  add_custom_command(OUTPUT ${file} COMMAND describe_options < ${name}.in > ${file}
    DEPENDS describe_options ${CMAKE_CURRENT_BINARY_DIR}/${name}.in)
  add_custom_target(${name} ALL DEPENDS ${file})
  get_filename_component(folder ${destination} DIRECTORY)
  get_filename_component(installed_name ${destination} NAME)
  install(FILES ${file} DESTINATION ${folder} RENAME ${installed_name})
endfunction()

function(install_link target folder name)
  file(CREATE_LINK ${target} ${CMAKE_CURRENT_BINARY_DIR}/${name} SYMBOLIC)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name} DESTINATION ${folder})
endfunction()

set(completions share/bash-completion/completions)
foreach(command lo2s-run lo2s-report lo2s-merge)
  install_template(man/${command}.1 share/man/man1/${command}.1)
  install_link(lo2s ${completions} ${command})
endforeach()
install_link(lo2s-run.1 share/man/man1 lo2s.1)
install_template(completion.bash ${completions}/lo2s)
install_template(lo2s.pc lib/pkgconfig/lo2s.pc)
install_template(modulefile share/modulefiles/lo2s/${PROJECT_VERSION})
install(FILES ../README.md DESTINATION share/doc/lo2s)
install(DIRECTORY ../docs ../examples ../include DESTINATION share/doc/lo2s)

include(Debian.cmake)
