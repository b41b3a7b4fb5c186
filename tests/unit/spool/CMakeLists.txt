lo2s_unit_test(spool lo2s_spool)
lo2s_unit_test(room lo2s_spool)
