cmake_minimum_required(VERSION 3.28)

project(LungWorkup)

# A catalogue build overrides these with the addresses where the project is published.
set(EXTENSION_HOMEPAGE "README.md" CACHE STRING "The extension's home page")
set(EXTENSION_ICONURL "NoduleRisk/Resources/Icons/NoduleRisk.png" CACHE STRING "The extension's icon")
set(EXTENSION_SCREENSHOTURLS "docs/images/nodule-risk.png" CACHE STRING "The extension's screenshots")
set(EXTENSION_CATEGORY "Quantification")
set(EXTENSION_CONTRIBUTORS "The LungWorkup contributors")
set(EXTENSION_DESCRIPTION "The CT work-up of lung cancer: outline and measure a nodule from one click.")
set(EXTENSION_DEPENDS "NA")
set(EXTENSION_LICENSE_FILE "${CMAKE_CURRENT_SOURCE_DIR}/LICENSE")
set(EXTENSION_README_FILE "${CMAKE_CURRENT_SOURCE_DIR}/README.md")

find_package(Slicer REQUIRED)
include(${Slicer_USE_FILE})

# The core and the shared library go beside the modules, where Slicer's Python finds them.
file(GLOB_RECURSE shared_scripts CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}"
  lungworkup/*.py LungWorkupLib/*.py
  )
file(GLOB_RECURSE shared_resources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}"
  lungworkup/*.css lungworkup/*.json lungworkup/*.safetensors lungworkup/*.txt
  )
slicerMacroBuildScriptedModule(NAME LungWorkupLib SCRIPTS ${shared_scripts} RESOURCES ${shared_resources})

add_subdirectory(NoduleRisk)
add_subdirectory(PleuraFindings)

include(${Slicer_EXTENSION_GENERATE_CONFIG})
include(${Slicer_EXTENSION_CPACK})
