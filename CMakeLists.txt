cmake_minimum_required(VERSION 3.18...3.31)
project(torchmend LANGUAGES CXX)

option(TORCHMEND_BINDINGS "Build the Python module" ON)
option(TORCHMEND_LAUNCHER "Build the launcher program, as a wheel does" OFF)
option(TORCHMEND_TESTS "Build the unit tests" OFF)
option(TORCHMEND_FUZZ "Build the libFuzzer targets (needs clang)" OFF)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

if(WIN32)
  include(cmake/windows.cmake)
  return()
endif()

find_package(Python 3.9 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(Threads REQUIRED)

# Libraries that come from PyPI are looked for below these folders.
execute_process(
  COMMAND "${Python_EXECUTABLE}" -c "import sys; print(';'.join(sys.path), end='')"
  OUTPUT_VARIABLE python_path)
include(cmake/fmt.cmake)
include(cmake/unity.cmake)

# Link options for what the wheel ships, which must not depend on the system's libstdc++.
set(self_contained
    -static-libstdc++ -static-libgcc "LINKER:--gc-sections" "$<$<CONFIG:Release>:LINKER:-s>")

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS csrc/*.cpp)
list(FILTER core_sources EXCLUDE REGEX "/csrc/(bindings|launcher|sys/windows|windows)/")
if(TORCHMEND_FUZZ)
  # The fuzzers read text, and need nothing that runs a tool or keeps a file.
  list(FILTER core_sources EXCLUDE REGEX "/csrc/(cache/|storage/|toolchain/|speed/[^/]+$)")

  # No fuzzer reaches these, and they are slow to build with the sanitizers.
  list(FILTER core_sources EXCLUDE REGEX
       "/csrc/(engine|fetch|frontends|inspect|patch|preflight|repair|report)/")
endif()
add_library(torchmend_core STATIC ${core_sources})
target_include_directories(torchmend_core PUBLIC csrc)
target_include_directories(torchmend_core SYSTEM PUBLIC ${FMT_INCLUDE_DIR})
target_compile_options(torchmend_core PUBLIC -Wall -Wextra -Wno-missing-field-initializers)
target_link_libraries(torchmend_core PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
compile_folders_as_one(torchmend_core ${core_sources})
# It sets up fmt, which has to happen before any other file includes that.
set_source_files_properties(csrc/util/format.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

if(TORCHMEND_BINDINGS)
  include(cmake/bindings.cmake)
endif()
if(TORCHMEND_LAUNCHER)
  include(cmake/launcher.cmake)
endif()
if(TORCHMEND_TESTS)
  enable_testing()
  add_subdirectory(tests/unit)
endif()
if(TORCHMEND_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
