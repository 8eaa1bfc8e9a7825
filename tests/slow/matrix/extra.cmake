add_dependencies(${target} ballast-extender)
target_sources(${target} PRIVATE cluster/primary/primary_test.cpp cluster/applications/application_test.cpp
                                 cluster/applications/servers.cpp)
target_link_libraries(${target} PRIVATE PkgConfig::mongoc)
