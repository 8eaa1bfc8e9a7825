target_link_libraries(${target} PRIVATE ballast-fuzz-targets)
