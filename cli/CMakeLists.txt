ballast_layer(cli . USES gate guard-rules operations resize)
target_link_libraries(ballast-cli PRIVATE Boost::headers)
# It keeps a large library to itself.
set_source_files_properties(cluster/unix_socket.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_executable(kubectl-ballast main.cpp)
target_link_libraries(kubectl-ballast PRIVATE ballast-cli)
