target_link_libraries(${target} PRIVATE ballast-admission ballast-controllers ballast-certificates ballast-agent-library)
if(CMAKE_BUILD_TYPE STREQUAL "Release" AND NOT BALLAST_SANITIZE)
  target_compile_options(${target} PRIVATE -O1)
endif()
