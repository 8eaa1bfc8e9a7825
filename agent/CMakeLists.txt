ballast_sources(sources claims mounts resize usage)
add_library(ballast-agent-library STATIC ${sources} node_volumes.cpp)
target_link_libraries(ballast-agent-library PUBLIC ballast-common PRIVATE PkgConfig::mount)

add_executable(ballast-agent main.cpp footprint.cpp)
target_link_libraries(ballast-agent PRIVATE ballast-agent-library)

if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/guard/CMakeLists.txt)
  add_subdirectory(guard)
endif()
