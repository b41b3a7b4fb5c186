/* Starts the writer from inside a program that runs without the launcher. */
#pragma once

#include "base/util.h"
#include "protocol/launch.h"

/** Call it with signals blocked. @return false after an error has been printed. */
bool spawn_writer(struct writer_ready *ret);
