add_dependencies(${target} ballast-extender kubectl-ballast)
target_sources(${target} PRIVATE cluster/primary/primary_test.cpp)
