target_link_libraries(${target} PRIVATE ballast-peer)
