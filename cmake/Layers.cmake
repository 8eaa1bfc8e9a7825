# ballast_layer(NAME FOLDER [EXCEPT SUBFOLDER] [USES LAYER...]) makes the library ballast-NAME from a folder.
#
# A layer sees its own headers and those of the layers that it uses, and no others: its include path holds a link to
# each of those folders in place of the source tree. So an include that points up, or sideways, does not compile.
function(ballast_layer name folder)
  cmake_parse_arguments(PARSE_ARGV 2 layer "" EXCEPT USES)
  get_filename_component(folder ${folder} ABSOLUTE)
  file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR} ${folder})
  set(root ${PROJECT_BINARY_DIR}/layers/${name})
  get_filename_component(parent ${root}/${path} DIRECTORY)
  file(MAKE_DIRECTORY ${parent})
  file(CREATE_LINK ${folder} ${root}/${path} SYMBOLIC)

  ballast_sources(sources ${folder})
  if(layer_EXCEPT)
    ballast_sources(excepted ${folder}/${layer_EXCEPT})
    list(REMOVE_ITEM sources ${excepted})
  endif()
  add_library(ballast-${name} STATIC ${sources})
  target_include_directories(ballast-${name} PUBLIC ${root})
  list(TRANSFORM layer_USES PREPEND ballast-)
  target_link_libraries(ballast-${name} PUBLIC ${layer_USES})
endfunction()

# Sets `variable` to the sources under the given folders, main.cpp aside.
function(ballast_sources variable)
  list(TRANSFORM ARGN APPEND "/*.cpp" OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()

# Builds a folder's YAML files into a layer, as the DataFiles() that FOLDER.h declares.
function(ballast_embed layer folder)
  file(GLOB files CONFIGURE_DEPENDS ${folder}/*.yaml)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
  foreach(file ${files})
    get_filename_component(name ${file} NAME_WE)
    file(READ ${file} text)
    string(APPEND entries "{\"${name}\", R\"yaml(${text})yaml\"},\n")
  endforeach()
  file(RELATIVE_PATH header ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/${folder}.h)
  file(CONFIGURE OUTPUT ${layer}_data.cpp @ONLY CONTENT [[
#include "@header@"
const std::map<std::string_view, std::string_view>& ballast::@layer@::DataFiles() {
  static const std::map<std::string_view, std::string_view> kFiles{@entries@};
  return kFiles;
}
]])
  target_sources(ballast-${layer} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${layer}_data.cpp)
endfunction()
