add_collector(energy energy.c interface.c msr.c power_pmu.c powercap.c)
