"""`torchmend run`: the supervisor of a command, and its work inside installers and CMake."""
