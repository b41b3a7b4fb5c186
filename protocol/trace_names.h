/*
 * The names that the writer puts into a trace and that lo2s-report and lo2s-merge look for.
 * Stored traces hold them, so none may change.
 */
#pragma once

#define CREATOR_PREFIX "lo2s "

/* Properties of the archive. The spool stores their names without the prefix. */
#define PROPERTY_PREFIX "LO2S::"
#define WITHOUT_PREFIX(property) (&(property)[sizeof(PROPERTY_PREFIX) - 1])
#define PROPERTY_CLOCK_PAIRS PROPERTY_PREFIX "CLOCK_PAIRS"
#define PROPERTY_CPU_TIME PROPERTY_PREFIX "CPU_TIME"
#define PROPERTY_EXIT_STATUS PROPERTY_PREFIX "EXIT_STATUS"
#define PROPERTY_HOST PROPERTY_PREFIX "UNAME::NODENAME"
#define PROPERTY_LOST_EVENTS PROPERTY_PREFIX "LOST_EVENTS"
#define PROPERTY_MERGED PROPERTY_PREFIX "MERGED"
#define PROPERTY_NODE_CPU_TIME PROPERTY_PREFIX "NODE_CPU_TIME"
#define PROPERTY_STOLEN_TIME PROPERTY_PREFIX "STOLEN_TIME"
#define PROPERTY_NOTES PROPERTY_PREFIX "NOTES"
#define PROPERTY_RECOVERED PROPERTY_PREFIX "RECOVERED"
#define PROPERTY_STARTING_TIME PROPERTY_PREFIX "STARTING_TIME"
#define PROPERTY_WRITER_CPU_TIME PROPERTY_PREFIX "WRITER_CPU_TIME"
#define UNKNOWN_EXIT_STATUS "unknown"

/* Properties of a location group. The trace of a single rank has its rank in the archive. */
#define PROPERTY_ALLOWED_CPUS PROPERTY_PREFIX "ALLOWED_CPUS"
#define PROPERTY_RANK PROPERTY_PREFIX "RANK"
#define PROPERTY_RUN PROPERTY_PREFIX "RUN"

/* Properties of a calling context. */
#define PROPERTY_INSTRUCTION "instruction"
#define PROPERTY_CODE "code" /* See code_traits.h. */

/* Artificial regions. */
#define BLOCKED_NAME "<blocked>"
#define FOLDED_NAME "<folded>"
#define IDLE_NAME "<idle>"
#define NOT_RECORDED_NAME "<not recorded>"
#define PAUSED_NAME "<paused>"
#define PREEMPTED_NAME "<preempted>"
#define SAMPLED_FAULT_NAME "<sampled page fault>"
#define THREAD_ROOT_NAME "thread"
#define TRACER_NAME "<tracer>"
#define TRUNCATED_NAME "<truncated>"
#define UNKNOWN_NAME "<unknown>"
#define WRITER_WAIT_NAME "<waiting for writer>"

/* OpenMP regions that wait, although their role does not say so. */
#define SET_LOCK_NAME "omp_set_lock"
#define SET_NEST_LOCK_NAME "omp_set_nest_lock"
#define TASKLOOP_NAME "!$omp taskloop"

/* Descriptions of regions, where OTF2 has no fitting role. */
#define DEVICE_CALL_DESCRIPTION "accelerator call"
#define DYNAMIC_LOOP_DESCRIPTION "dynamic schedule"
#define KERNEL_DESCRIPTION "accelerator kernel"
#define SYSCALL_DESCRIPTION "system call"
#define TRANSFER_DESCRIPTION "accelerator transfer"

/* Attributes of events. */
#define BYTES_ATTRIBUTE "bytes"
#define CONTEXT_ATTRIBUTE "context"
#define ERRNO_ATTRIBUTE "errno"
#define HOLDER_ATTRIBUTE "holder"
#define INTERRUPTED_ATTRIBUTE "interrupted"
#define OPERATION_ATTRIBUTE "operation"
#define PAGE_ATTRIBUTE "page"
#define PATH_ATTRIBUTE "path"
#define PERIOD_ATTRIBUTE "period"

/* Parts of the names of locations. A path or a number follows each. */
#define BLOCK_LOCATION_PREFIX "block I/O events for "
#define CPU_LOCATION_INFIX " for cpu "
#define CPU_SAMPLES_PREFIX "samples" CPU_LOCATION_INFIX
#define SUB_STREAM_INFIX ", lane "
#define THREAD_LOCATION_INFIX "for thread "

/* Classes of nodes in the system tree. */
#define ACCELERATOR_CLASS "accelerator"
#define CPU_CLASS "cpu"
#define MACHINE_CLASS "machine"
#define PROCESS_CLASS "process"

#define BLOCK_IO_PARADIGM "block_io"
#define DEVICE_GENERATOR "device timer"
/* In the name of a generator whose samples each stand for several. Their number follows. */
#define WEIGHT_INFIX ", weight "

/* Metrics. */
#define CPU_METRIC "CPU"
#define TOTALS_PREFIX "folded::"
#define FIRST_TOTALS_METRIC TOTALS_PREFIX "count"
#define IDLE_TIME_METRIC "idle_time"
#define TIME_ENABLED_METRIC "time_enabled"
#define TIME_RUNNING_METRIC "time_running"
#define DRAM_ENERGY "DRAM energy"
#define PACKAGE_ENERGY "package energy"
#define ENERGY_UNIT "J"

/* MPI. See otf2/unpaired.h for the last three attributes. */
#define WORLD_NAME "MPI_COMM_WORLD"
#define SELF_NAME "MPI_COMM_SELF"
#define INTERCOMMUNICATOR_PREFIX "Intercommunicator"
#define RECEIVER_ATTRIBUTE "receiver"
#define POLLED_ATTRIBUTE "polled"
#define SEQUENCE_ATTRIBUTE "sequence"
#define TAG_ATTRIBUTE "tag"
#define COMMUNICATOR_ATTRIBUTE "communicator"
#define ROOT_ATTRIBUTE "root"
/** Messages between two ranks are numbered together if their tags agree in these bits. */
#define SEQUENCE_TAG_MASK 1023U
