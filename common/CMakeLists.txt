ballast_sources(sources .)
add_library(ballast-common STATIC ${sources})
target_link_libraries(ballast-common
  PUBLIC fmt::fmt nlohmann_json::nlohmann_json PkgConfig::prometheus OpenSSL::SSL Threads::Threads
  PRIVATE Boost::headers cpprestsdk::cpprest simdjson::simdjson yaml-cpp CLI11::CLI11 spdlog::spdlog)
set_source_files_properties(base/version.cpp PROPERTIES COMPILE_DEFINITIONS BALLAST_VERSION="${PROJECT_VERSION}")
if(BALLAST_SANITIZE STREQUAL "address")
  # cpprestsdk's headers use a stream buffer of char as one of unsigned char.
  set_source_files_properties(http/client.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=vptr)
endif()
