execute_process(
  COMMAND "${Python_EXECUTABLE}" -m pybind11 --cmakedir
  OUTPUT_VARIABLE pybind11_hint OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(pybind11 CONFIG REQUIRED HINTS "${pybind11_hint}")

file(GLOB binding_sources CONFIGURE_DEPENDS csrc/bindings/*.cpp)
pybind11_add_module(_core NO_EXTRAS ${binding_sources})
target_link_libraries(_core PRIVATE torchmend_core)
set_source_files_properties(csrc/bindings/thread_exit.cpp PROPERTIES COMPILE_OPTIONS -fno-exceptions)
compile_folders_as_one(_core ${binding_sources})

# A type of our own keeps pybind11 from sharing its registry with torch, whose C++ runtime differs.
target_compile_definitions(_core PRIVATE [[PYBIND11_COMPILER_TYPE="_torchmend"]])

# Loading the system's libstdc++ before torch can stop a torch that needs a newer one from
# importing, so the module carries a private copy and exports nothing but its entry point.
target_link_options(_core PRIVATE ${self_contained}
  "LINKER:--version-script=${PROJECT_SOURCE_DIR}/csrc/bindings/exports.map")

install(TARGETS _core LIBRARY DESTINATION torchmend)
