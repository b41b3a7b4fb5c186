#include "ompt/other_tool.h"

#include <dlfcn.h>
#include <limits.h>

#include "preload/runtime/environment.h"
#include "preload/runtime/objects.h"
#include "preload/runtime/str.h"

typedef ompt_start_tool_result_t *start_function(unsigned version, const char *runtime);

ompt_callback_t other_callbacks[CALLBACK_LIMIT];

ompt_start_tool_result_t *other_tool;
static ompt_function_lookup_t runtime_lookup;
static const ompt_callback_t *our_callbacks;

static ompt_start_tool_result_t *start_from_list(const char *list, unsigned version,
						 const char *runtime)
{
	static char path[PATH_MAX];
	ompt_start_tool_result_t *started = NULL;
	while (!started && list && *list) {
		size_t length = 0;
		while (list[length] && list[length] != ':')
			length++;
		str_append(path, path + min_u64(length + 1, sizeof(path)), list);
		list += list[length] ? length + 1 : length;
		void *handle = length ? dlopen(path, RTLD_LAZY) : NULL;
		start_function *start = handle ? dlsym(handle, "ompt_start_tool") : NULL;
		started = start ? start(version, runtime) : NULL;
		if (handle && !started)
			dlclose(handle);
		dlerror();
	}
	return started;
}

static bool find_loaded_tool(const struct object *object, void *context)
{
	start_function **start = context;
	/* LLVM's runtime has a stand-in of this name, which only looks further. */
	if (!object_symbol(object, "omp_get_thread_num"))
		*start = object_symbol(object, "ompt_start_tool");
	return *start;
}

ompt_start_tool_result_t *other_tool_start(unsigned version, const char *runtime)
{
	start_function *start = NULL;
	objects_visit_next(find_loaded_tool, &start);
	other_tool = start ? start(version, runtime) : NULL;
	if (!other_tool)
		other_tool =
			start_from_list(environment_value("OMP_TOOL_LIBRARIES"), version, runtime);
	return other_tool;
}

static bool is_shared(ompt_callbacks_t event)
{
	return (unsigned)event < CALLBACK_LIMIT && our_callbacks[event];
}

static ompt_set_result_t set_callback(ompt_callbacks_t event, ompt_callback_t callback)
{
	if ((unsigned)event < CALLBACK_LIMIT)
		other_callbacks[event] = callback;
	if (is_shared(event))
		callback = our_callbacks[event];
	return ((ompt_set_callback_t)runtime_lookup("ompt_set_callback"))(event, callback);
}

static int get_callback(ompt_callbacks_t event, ompt_callback_t *ret)
{
	if (!is_shared(event))
		return ((ompt_get_callback_t)runtime_lookup("ompt_get_callback"))(event, ret);
	if (other_callbacks[event])
		*ret = other_callbacks[event];
	return other_callbacks[event] != NULL;
}

static ompt_interface_fn_t lookup_for_tool(const char *name)
{
	if (str_equal(name, "ompt_set_callback"))
		return (ompt_interface_fn_t)set_callback;
	if (str_equal(name, "ompt_get_callback"))
		return (ompt_interface_fn_t)get_callback;
	return runtime_lookup(name);
}

/** Leaves just our callbacks registered. */
static void reset_callbacks(void)
{
	for (unsigned event = 1; event < CALLBACK_LIMIT; event++)
		set_callback((ompt_callbacks_t)event, NULL);
}

void other_tool_initialize(ompt_function_lookup_t lookup, int device,
			   const ompt_callback_t ours[static CALLBACK_LIMIT])
{
	runtime_lookup = lookup;
	our_callbacks = ours;
	reset_callbacks();
	if (other_tool &&
	    !other_tool->initialize(lookup_for_tool, device, &other_tool->tool_data)) {
		other_tool = NULL;
		reset_callbacks();
	}
}

void other_tool_finalize(void)
{
	if (other_tool && other_tool->finalize)
		other_tool->finalize(&other_tool->tool_data);
	other_tool = NULL;
}
