# Most of a file's compile time goes into headers and templates that its neighbours use too, so each
# folder's files are compiled as one. Their private names must differ, which tools/lint checks.
function(compile_folders_as_one target)
  # clang-tidy and clangd need a command for each file.
  if(CMAKE_EXPORT_COMPILE_COMMANDS)
    return()
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP
                                             UNITY_BUILD_RELOCATABLE ON)
  foreach(source IN LISTS ARGN)
    get_filename_component(folder "${source}" DIRECTORY)
    file(RELATIVE_PATH folder "${PROJECT_SOURCE_DIR}" "${folder}")
    string(MAKE_C_IDENTIFIER "${folder}" group)
    set_source_files_properties("${source}" PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()
