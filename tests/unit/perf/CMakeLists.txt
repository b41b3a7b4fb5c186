lo2s_unit_test(budget lo2s_perf)
lo2s_unit_test(buffer lo2s_perf)
lo2s_unit_test(roster lo2s_perf)
lo2s_unit_test(scaling lo2s_perf)
