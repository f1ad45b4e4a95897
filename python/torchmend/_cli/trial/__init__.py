"""The child process that builds the trial extension, for `doctor` and for new toolchains."""
