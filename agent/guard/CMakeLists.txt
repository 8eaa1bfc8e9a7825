ballast_sources(sources .)
add_executable(ballast-guard main.cpp ${sources})
target_link_libraries(ballast-guard PRIVATE ballast-common)
