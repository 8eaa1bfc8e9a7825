pkg_check_modules(fuse REQUIRED IMPORTED_TARGET fuse3)
target_link_libraries(${target} PRIVATE ballast-agent-library PkgConfig::fuse)
add_dependencies(${target} ballast-agent ballast-extender)
