# FindMPI ends the configuration if a compiler wrapper names folders that do not exist. So it first
# runs here, in a process of its own.
cmake_minimum_required(VERSION 3.18)
project(mpi_trial LANGUAGES C)
find_package(MPI REQUIRED COMPONENTS C)
