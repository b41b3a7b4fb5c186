/* The linker gives this library all that it has; see libomptarget.c. */
typedef int nothing;
