lo2s_unit_test(array lo2s_common)
lo2s_unit_test(log lo2s_common)
lo2s_unit_test(string_set lo2s_common)
lo2s_unit_test(table lo2s_common)
