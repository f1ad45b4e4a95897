# The core for Windows, which only explains. It holds the layers that read text, and
# csrc/windows. tools/devtools/windows.py builds it on Linux with mingw-w64, and names the folders.
foreach(name FMT_INCLUDE_DIR PYBIND11_INCLUDE_DIR PYTHON_INCLUDE_DIR PYTHON_DLL)
  if(NOT ${name})
    message(FATAL_ERROR "${name} is not set. To build for Windows, run tools/wheels on Linux.")
  endif()
endforeach()
include(cmake/unity.cmake)

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS csrc/*.cpp)
list(FILTER core_sources INCLUDE REGEX "/csrc/(util|sys/windows|model|diagnose|windows|report)/")
add_library(torchmend_core STATIC ${core_sources})
target_include_directories(torchmend_core PUBLIC csrc)
target_include_directories(torchmend_core SYSTEM PUBLIC ${FMT_INCLUDE_DIR})
target_compile_options(torchmend_core PUBLIC -Wall -Wextra -Wno-missing-field-initializers)
compile_folders_as_one(torchmend_core ${core_sources})
set_source_files_properties(csrc/util/format.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

set(binding_sources explain.cpp reports.cpp strings.cpp windows/module.cpp)
list(TRANSFORM binding_sources PREPEND "${PROJECT_SOURCE_DIR}/csrc/bindings/")
add_library(_core MODULE ${binding_sources})
set_target_properties(_core PROPERTIES PREFIX "" SUFFIX .pyd UNITY_BUILD ON)
target_include_directories(_core SYSTEM PRIVATE ${PYBIND11_INCLUDE_DIR} ${PYTHON_INCLUDE_DIR})
# Older Pythons' headers define MS_WIN64 for Visual C++ alone.
target_compile_definitions(_core PRIVATE MS_WIN64= [[PYBIND11_COMPILER_TYPE="_torchmend"]])
target_link_libraries(_core PRIVATE torchmend_core ${PYTHON_DLL})
target_link_options(_core PRIVATE -static -s "LINKER:--gc-sections,--no-insert-timestamp")
