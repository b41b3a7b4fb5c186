/* Tells an MPI launcher from any other program. */
#pragma once

enum launcher {
	NO_LAUNCHER,
	UNKNOWN_LAUNCHER, /**< It has a launcher's name, but is none of the following. */
	OPEN_MPI,
	HYDRA,
	SRUN,
};

/** If its name leaves the kind open, the program is asked for its version. */
enum launcher recognise_launcher(const char *program);
