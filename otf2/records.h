#pragma once

#include <otf2/otf2.h>

/** The callbacks that turn OTF2's records into events. Their data is a struct batch. */
const OTF2_EvtReaderCallbacks *record_callbacks(void);
