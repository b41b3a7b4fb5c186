lo2s_unit_test(spool lo2s_spool)
