ballast_sources(sources .)
add_library(ballast-cli-library STATIC ${sources})
target_link_libraries(ballast-cli-library PUBLIC ballast-common)

add_executable(kubectl-ballast main.cpp)
target_link_libraries(kubectl-ballast PRIVATE ballast-cli-library)
