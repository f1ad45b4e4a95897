"""CMake under `torchmend run`: its configure step, and the compiles of the build that follows."""
