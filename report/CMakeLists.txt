foreach(part analysis formats exports html)
  add_subdirectory(${part})
endforeach()

add_executable(lo2s-report main.c)
target_link_libraries(lo2s-report PRIVATE lo2s_report_exports lo2s_report_html)
