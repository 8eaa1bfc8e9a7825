target_link_libraries(${target} PRIVATE ballast-operations)
