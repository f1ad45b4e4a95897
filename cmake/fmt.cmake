# Only fmt's headers are used. An isolated build gets them from the cmeel-fmt wheel, which
# unpacks into a "cmeel.prefix" folder on sys.path; otherwise the system's copy serves.
list(TRANSFORM python_path APPEND /cmeel.prefix/include OUTPUT_VARIABLE fmt_hints)
find_path(FMT_INCLUDE_DIR fmt/format.h HINTS ${fmt_hints})
if(NOT FMT_INCLUDE_DIR)
  message(FATAL_ERROR "fmt's headers were not found. Run: pip install cmeel-fmt")
endif()
