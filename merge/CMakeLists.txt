add_library(lo2s_merge OBJECT
  clock.c contexts.c definitions.c events.c folder.c input.c main.c mpi.c
  properties.c unify.c)
target_link_libraries(lo2s_merge PUBLIC lo2s_archive lo2s_pairing)

add_executable(lo2s-merge workers_single.c)
target_link_libraries(lo2s-merge PRIVATE lo2s_merge)

if(MPI_C_FOUND)
  add_executable(lo2s-merge-mpi workers_mpi.c)
  target_link_libraries(lo2s-merge-mpi PRIVATE lo2s_merge MPI::MPI_C)
endif()
