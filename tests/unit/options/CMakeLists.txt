lo2s_unit_test(options lo2s_options)
lo2s_unit_test(trace_name lo2s_options)
