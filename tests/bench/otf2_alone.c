// The floor of any conversion: OTF2 alone writes COUNT events into the folder "trace".
#include <otf2/otf2.h>
#include <stdlib.h>

static OTF2_FlushType flush(void *data, OTF2_FileType type, OTF2_LocationRef location, void *writer,
			    bool final)
{
	return OTF2_FLUSH;
}

int main(int argc, char **argv)
{
	uint64_t count = argc > 1 ? strtoull(argv[1], NULL, 10) : 0;
	OTF2_Archive *archive =
		OTF2_Archive_Open("trace", "traces", OTF2_FILEMODE_WRITE, 1 << 20, 4 << 20,
				  OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
	static const OTF2_FlushCallbacks callbacks = { flush, NULL };
	OTF2_Archive_SetFlushCallbacks(archive, &callbacks, NULL);
	OTF2_Archive_SetSerialCollectiveCallbacks(archive);
	OTF2_Archive_OpenEvtFiles(archive);
	OTF2_EvtWriter *writer = OTF2_Archive_GetEvtWriter(archive, 0);
	for (uint64_t time = 1; time < count; time += 2) {
		OTF2_EvtWriter_CallingContextEnter(writer, NULL, time, 1, 2);
		OTF2_EvtWriter_CallingContextLeave(writer, NULL, time + 1, 1);
	}
	return OTF2_Archive_CloseEvtWriter(archive, writer) || OTF2_Archive_Close(archive);
}
