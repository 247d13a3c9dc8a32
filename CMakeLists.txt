cmake_minimum_required(VERSION 3.28)

project(LungWorkup)

# tools/make_archive.py reads the values down to SHIPPED_SUFFIXES from here.
# To publish the extension, give the first three their public addresses. The ExtensionsIndex reads these very lines.
set(EXTENSION_HOMEPAGE "README.md")
set(EXTENSION_ICONURL "LungWorkup.png")
set(EXTENSION_SCREENSHOTURLS "docs/images/nodule-risk.png")
set(EXTENSION_CATEGORY "Quantification")
set(EXTENSION_CONTRIBUTORS "The LungWorkup contributors")
set(EXTENSION_DESCRIPTION "The CT work-up of lung cancer: nodules, their relation to the pleura, and bone lesions.")
set(EXTENSION_DEPENDS "NA")
set(SHIPPED_SUFFIXES "py css html json png safetensors svg txt ui")

set(EXTENSION_LICENSE_FILE "${CMAKE_CURRENT_SOURCE_DIR}/LICENSE")
set(EXTENSION_README_FILE "${CMAKE_CURRENT_SOURCE_DIR}/README.md")

find_package(Slicer REQUIRED)
include(${Slicer_USE_FILE})

# Sets `scripts` and `resources` to the shipped files that match the patterns.
macro(lungworkup_find_files)
  file(GLOB_RECURSE scripts CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" ${ARGN})
  string(REPLACE " " "|" suffixes "${SHIPPED_SUFFIXES}")
  list(FILTER scripts INCLUDE REGEX "\\.(${suffixes})$")
  list(FILTER scripts EXCLUDE REGEX "CMakeLists\\.txt$")
  set(resources ${scripts})
  list(FILTER scripts INCLUDE REGEX "\\.py$")
  list(FILTER resources EXCLUDE REGEX "\\.py$")
endmacro()

macro(lungworkup_add_module)
  get_filename_component(name "${CMAKE_CURRENT_SOURCE_DIR}" NAME)
  lungworkup_find_files(*)
  slicerMacroBuildScriptedModule(NAME ${name} SCRIPTS ${scripts} RESOURCES ${resources} WITH_GENERIC_TESTS)
  if(BUILD_TESTING)
    slicer_add_python_unittest(SCRIPT ${name}.py SLICER_ARGS --no-main-window)
  endif()
endmacro()

# The core and the shared library go beside the modules, where Slicer's Python finds them.
lungworkup_find_files(lungworkup/* LungWorkupLib/*)
slicerMacroBuildScriptedModule(NAME LungWorkupLib SCRIPTS ${scripts} RESOURCES ${resources})
install(FILES LICENSE DESTINATION ${Slicer_INSTALL_SHARE_DIR} COMPONENT RuntimeLibraries)

file(GLOB modules CONFIGURE_DEPENDS */CMakeLists.txt)
list(TRANSFORM modules REPLACE "/CMakeLists.txt$" "")
foreach(module ${modules})
  add_subdirectory(${module})
endforeach()

include(${Slicer_EXTENSION_GENERATE_CONFIG})
include(${Slicer_EXTENSION_CPACK})
