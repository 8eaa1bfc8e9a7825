cmake_minimum_required(VERSION 3.25)
project(ballast VERSION 0.2.0 DESCRIPTION "Keeps clustered applications on Kubernetes standing" LANGUAGES CXX)

option(BALLAST_TESTS "Build the tests, the lab and the benchmarks" OFF)
option(BALLAST_PLUGIN_ONLY "Build only kubectl-ballast, and look only for its libraries" OFF)
option(BALLAST_WERROR "Treat compiler warnings as errors" OFF)
set(BALLAST_SANITIZE "" CACHE STRING "address (with undefined behaviour and libFuzzer) or thread; needs clang")

if(BALLAST_PLUGIN_ONLY AND BALLAST_TESTS)
  message(FATAL_ERROR "BALLAST_TESTS needs every program, so it does not go with BALLAST_PLUGIN_ONLY")
endif()

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -ffunction-sections")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# Most of the compiler's time goes into library headers, so it gets several sources at once.
set(CMAKE_UNITY_BUILD ON CACHE BOOL "Compile a target's sources in batches")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# Designated initialisers leave fields out on purpose.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -fstack-protector-strong
                    $<$<BOOL:${BALLAST_WERROR}>:-Werror>)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # GCC 12 reports these inside std::string and std::optional when it optimises correct code.
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # It takes the sources of a batch for headers.
  add_compile_options(-Wno-subobject-linkage)
else()
  add_compile_options(-Wthread-safety)
  # libstdc++ 12's stable_sort calls a deprecated function, and clang reports that. GCC still reports our own.
  add_compile_options(-Wno-deprecated-declarations)
endif()
if(BALLAST_SANITIZE)
  set(sanitizers ${BALLAST_SANITIZE})
  if(BALLAST_SANITIZE STREQUAL "address")
    set(sanitizers address,undefined,float-cast-overflow,fuzzer-no-link)
  endif()
  # Unoptimised: it compiles in half the time, and no access is optimised out of the sanitizer's sight.
  add_compile_options(-O0 -gline-tables-only -fsanitize=${sanitizers} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${sanitizers})
endif()
add_compile_definitions(_GLIBCXX_ASSERTIONS)
if(LINUX)
  add_link_options(LINKER:--as-needed,--gc-sections LINKER:-z,relro,-z,now)
endif()

include(cmake/Dependencies.cmake)
include(cmake/Layers.cmake)

if(BALLAST_PLUGIN_ONLY)
  add_subdirectory(common EXCLUDE_FROM_ALL)
else()
  foreach(folder common extender agent)
    add_subdirectory(${folder})
  endforeach()
endif()
add_subdirectory(cli)
if(BALLAST_TESTS)
  add_subdirectory(tests)
endif()
include(cmake/Packaging.cmake OPTIONAL)
