add_collector(energy energy.c msr.c power_pmu.c powercap.c interface.c)
