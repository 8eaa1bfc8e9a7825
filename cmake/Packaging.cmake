include(GNUInstallDirs)

foreach(program ballast-extender ballast-agent ballast-guard kubectl-ballast)
  if(TARGET ${program})
    install(TARGETS ${program})
  endif()
endforeach()
if(BALLAST_PLUGIN_ONLY)
  return()
endif()

install(DIRECTORY deploy/chart deploy/scheduler DESTINATION ${CMAKE_INSTALL_DATADIR}/ballast USE_SOURCE_PERMISSIONS)
install(DIRECTORY deploy/examples DESTINATION ${CMAKE_INSTALL_DATADIR}/ballast OPTIONAL)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR} OPTIONAL)
install(FILES README.md CHANGELOG.md DESTINATION ${CMAKE_INSTALL_DOCDIR} OPTIONAL)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Ballast project")
set(CPACK_PACKAGE_DESCRIPTION "A scheduler extender and admission webhooks that keep quorum and place primaries,
a node agent that grows volumes before they fill, a guard for static etcd,
a kubectl plugin, and the Helm chart that installs them in a cluster.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
include(CPack)
