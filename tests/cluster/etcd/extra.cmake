add_dependencies(${target} ballast-extender ballast-guard)
