target_sources(lo2s_collectors PRIVATE buffers.c tracefs.c)

pkg_check_modules(TRACEEVENT libtraceevent)
lo2s_feature(libtraceevent TRACEEVENT_FOUND "-t, -s and --block-io are unavailable"
  TARGET lo2s_collectors LAZY traceevent
  SOURCES collectors/tracefs/tracefs.c INCLUDES ${TRACEEVENT_INCLUDE_DIRS})
