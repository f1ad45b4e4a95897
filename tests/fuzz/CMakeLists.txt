# The core is built with the sanitizers too, so use a build folder that serves nothing else.
set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
target_compile_options(torchmend_core PUBLIC -O1 -gline-tables-only ${sanitizers} -fsanitize=fuzzer-no-link)
target_compile_definitions(torchmend_core PUBLIC _GLIBCXX_ASSERTIONS)

file(GLOB fuzzer_sources CONFIGURE_DEPENDS *_fuzzer.cpp)
foreach(source IN LISTS fuzzer_sources)
  get_filename_component(name "${source}" NAME_WE)
  add_executable(${name} "${source}")
  target_link_libraries(${name} PRIVATE torchmend_core)
  target_link_options(${name} PRIVATE ${sanitizers} -fsanitize=fuzzer)
endforeach()
