add_dependencies(${target} ballast-guard)
