// The launcher program, which the wheel ships beside the Python module. It needs no Python.
//
//   _launcher COMMAND...             runs one compiler call (speed/launch.hpp)
//   _launcher --gate COMMAND...      runs it when the scheduler allows (speed/gate.hpp)
//   _launcher --owner OWNER BATCH    returns at once, and builds the guesses in the background
//                                    for as long as the process OWNER lives (engine/look_ahead.hpp)

#include <fcntl.h>
#include <unistd.h>

#include <boost/hash2/sha2.hpp>
#include <csignal>
#include <cstdio>

#include "frontends/ahead/guesses.hpp"
#include "speed/background.hpp"
#include "speed/gate.hpp"
#include "speed/launch.hpp"
#include "sys/posix_system.hpp"

namespace torchmend {
namespace {

// This must equal the digest of bindings/session.cpp, because both programs use one cache.
std::string digest(std::string_view bytes) {
  boost::hash2::sha2_256 hash;
  hash.update(bytes.data(), bytes.size());
  return to_string(hash.result()).substr(0, 32);
}

Environment own_environment() {
  Environment environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (contains(*entry, "=")) environment.emplace(before(*entry, "="), after(*entry, "="));
  }
  return environment;
}

// A pipe that this process inherited would stay open after its owner has closed it.
void detach(System& system) {
  ::setpgid(0, 0);
  for (const auto& name : system.list("/proc/self/fd")) ::close(std::stoi(name));
  for (int stream = 0; stream <= STDERR_FILENO; ++stream) ::open("/dev/null", O_RDWR);
}

int work_in_background(const std::string& owner, const std::string& batch) {
  if (const pid_t child = ::fork(); child != 0) return child < 0 ? 1 : 0;
  PosixSystem system({digest, [&] {
                        if (has_ended(system, owner)) throw std::runtime_error("owner has ended");
                      }});
  detach(system);
  try {
    build_guesses(system, own_environment(), batch);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): nobody waits for the result
  }
  return ::kill(0, SIGTERM);  // a gcc that was stopped leaves its cc1plus running
}

volatile std::sig_atomic_t last_signal = 0;

// The compile has a process group of its own, which ninja's signals do not reach. So the gate
// outlives such a signal for long enough to stop the compile.
Exit work_as_gate(const Strings& argv) {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    if (std::signal(signal, [](int number) { last_signal = number; }) == SIG_IGN) {
      std::signal(signal, SIG_IGN);
    }
  }
  PosixSystem system({digest, [] {
                        if (last_signal != 0) throw std::runtime_error("interrupted");
                      }});
  try {
    return run_behind_gate(system, own_environment(), argv);
  } catch (const std::runtime_error&) {
    if (last_signal == 0) throw;
    return {128 + last_signal};
  }
}

Exit run(const Strings& words) {
  if (words.size() > 1 && words.front() == kGateOption) {
    return work_as_gate({words.begin() + 1, words.end()});
  }
  if (words.size() == 3 && words.front() == kOwnerOption) {
    return {work_in_background(words[1], words[2])};
  }
  PosixSystem system({digest, [] {}});
  return launch(system, own_environment(), words);
}

}  // namespace
}  // namespace torchmend

int main(int argc, char** argv) {
  // A file over the user's size limit then fails to be written, and the compile can go on.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    const auto exit = torchmend::run({argv + 1, argv + argc});
    std::fwrite(exit.output.data(), 1, exit.output.size(), stderr);
    return exit.status;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "torchmend's launcher failed: %s\n", error.what());
    return 1;
  }
}
