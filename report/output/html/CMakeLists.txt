# Sets NAME to the files of page/, joined, and NAME_HASH to the SHA-256 of that in Base64, by which
# the page's security policy allows it.
function(bundle name)
  foreach(file ${ARGN})
    file(READ page/${file} part)
    string(APPEND text "${part}")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/${file})
  endforeach()
  string(SHA256 hex "${text}")
  set(digits ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/)
  foreach(bit RANGE 0 255 6)
    math(EXPR start "${bit} / 4")
    string(SUBSTRING ${hex}0 ${start} 2 byte)
    math(EXPR value "(0x${byte} >> (2 - ${bit} % 4)) & 63")
    string(SUBSTRING ${digits} ${value} 1 digit)
    string(APPEND hash ${digit})
  endforeach()
  set(${name} "${text}" PARENT_SCOPE)
  set(${name}_HASH "${hash}=" PARENT_SCOPE)
endfunction()

bundle(STYLE page.css)
bundle(SCRIPT text.js tip.js rows.js marks.js messages.js paint.js timeline.js pointer.js keys.js
  matrix.js flame.js sources.js tables.js main.js)
set(page ${CMAKE_CURRENT_BINARY_DIR}/page.html)
configure_file(page/page.html ${page} @ONLY)

add_library(lo2s_report_html STATIC
  flame.c html.c matrix.c messages.c sources.c timeline.c timeline_json.c track.c)
set_source_files_properties(html.c PROPERTIES
  OBJECT_DEPENDS ${page} COMPILE_DEFINITIONS PAGE_TEMPLATE="${page}")
target_link_libraries(lo2s_report_html PUBLIC lo2s_report_output)
