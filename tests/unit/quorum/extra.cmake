target_link_libraries(${target} PRIVATE ballast-extender-library)
