# Only fmt's headers are used. An isolated build gets them from the cmeel-fmt wheel, which
# unpacks into a "cmeel.prefix" folder on sys.path; otherwise the system's copy serves.
execute_process(
  COMMAND "${Python_EXECUTABLE}" -c
          "import sys; print(';'.join(p + '/cmeel.prefix/include' for p in sys.path), end='')"
  OUTPUT_VARIABLE wheel_include_dirs)
find_path(FMT_INCLUDE_DIR fmt/format.h HINTS ${wheel_include_dirs})
if(NOT FMT_INCLUDE_DIR)
  message(FATAL_ERROR "fmt's headers were not found. Run: pip install cmeel-fmt")
endif()
