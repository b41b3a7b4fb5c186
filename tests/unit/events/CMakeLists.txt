lo2s_unit_test(events lo2s_events)
