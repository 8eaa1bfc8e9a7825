# tests/lab/setup installs all of these on Debian 12.
find_package(Threads REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(absl REQUIRED)
find_package(Boost 1.74 REQUIRED)
find_package(cpprestsdk REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(simdjson REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(yaml REQUIRED IMPORTED_TARGET yaml-0.1)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(spdlog REQUIRED)
if(BALLAST_PLUGIN_ONLY)
  return()
endif()

# The plugin uses nothing below.
# prometheus-cpp's CMake package also asks for a web server and curl, which only its unused parts need.
pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)
pkg_check_modules(mount REQUIRED IMPORTED_TARGET mount)
pkg_check_modules(mongoc REQUIRED IMPORTED_TARGET libmongoc-1.0)
