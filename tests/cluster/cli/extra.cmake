add_dependencies(${target} ballast-agent ballast-extender kubectl-ballast)
