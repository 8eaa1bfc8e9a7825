add_dependencies(${target} ballast-extender kubectl-ballast)
