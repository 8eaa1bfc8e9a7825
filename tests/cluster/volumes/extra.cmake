add_dependencies(${target} ballast-agent)
