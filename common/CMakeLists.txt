ballast_layer(base base)
ballast_layer(http http USES base)
ballast_layer(kube kube USES http)
ballast_layer(etcd etcd USES http)
ballast_layer(api api USES kube)
ballast_layer(quorum rules/quorum USES api)
ballast_layer(primary rules/primary USES quorum)
ballast_layer(operations rules/operations USES primary)
ballast_layer(resize rules/resize USES kube)
ballast_layer(guard-rules rules/guard USES base)
ballast_layer(profiles profiles USES primary etcd)
ballast_layer(groups groups USES profiles)
ballast_layer(gate gate USES groups)

ballast_embed(profiles profiles/data)

target_link_libraries(ballast-base
  PUBLIC absl::strings fmt::fmt nlohmann_json::nlohmann_json OpenSSL::SSL Threads::Threads
  PRIVATE absl::time Boost::headers cpprestsdk::cpprest simdjson::simdjson PkgConfig::yaml CLI11::CLI11 spdlog::spdlog)
target_link_libraries(ballast-http PRIVATE Boost::headers cpprestsdk::cpprest)
if(BALLAST_PLUGIN_ONLY)
  # The plugin serves no metrics, so this file is not compiled.
  set_source_files_properties(http/monitoring.cpp PROPERTIES HEADER_FILE_ONLY ON)
else()
  target_link_libraries(ballast-http PUBLIC PkgConfig::prometheus)
endif()
set_source_files_properties(base/version.cpp PROPERTIES COMPILE_DEFINITIONS BALLAST_VERSION="${PROJECT_VERSION}")
# Each of these keeps a large library, and its macros, to itself.
set_source_files_properties(base/flags.cpp base/json_view.cpp base/log.cpp base/text.cpp http/client.cpp
                            http/monitoring.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(BALLAST_SANITIZE STREQUAL "address")
  # cpprestsdk's headers use a stream buffer of char as one of unsigned char.
  set_source_files_properties(http/client.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=vptr)
endif()
