ballast_sources(sources .)
add_library(ballast-extender-library STATIC ${sources})
target_link_libraries(ballast-extender-library PUBLIC ballast-common)

add_executable(ballast-extender main.cpp)
target_link_libraries(ballast-extender PRIVATE ballast-extender-library)
