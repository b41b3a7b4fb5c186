# bin/ and lib/ are fixed, as the programs find each other by the paths in common/launch.h.

# Appends to the list NAME the programs that a folder and those below it build into bin/.
function(collect_programs name folder)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  foreach(target ${targets})
    get_target_property(type ${target} TYPE)
    if(type STREQUAL EXECUTABLE AND target MATCHES "^lo2s-")
      list(APPEND ${name} ${target})
    endif()
  endforeach()
  get_directory_property(children DIRECTORY ${folder} SUBDIRECTORIES)
  foreach(child ${children})
    collect_programs(${name} ${child})
  endforeach()
  set(${name} ${${name}} PARENT_SCOPE)
endfunction()

collect_programs(LO2S_PROGRAMS ${PROJECT_SOURCE_DIR})
install(TARGETS ${LO2S_PROGRAMS} DESTINATION bin)
install(FILES ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/lo2s DESTINATION bin)
install(TARGETS lo2s_preload DESTINATION lib)
install(DIRECTORY include/ DESTINATION include)
