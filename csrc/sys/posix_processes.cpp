// The part of PosixSystem that runs child processes, and reads the clocks and this process's state.

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <thread>

#include "sys/descriptor.hpp"
#include "sys/posix_system.hpp"
#include "util/format.hpp"

namespace torchmend {
namespace {

constexpr int kPollMilliseconds = 50;
constexpr int kCannotStart = 127;
constexpr int kRunning = -1;
constexpr int kStatusLost = -2;

// Where SIGCHLD is ignored, or a handler reaps every child, no exit status reaches us. A shell in
// between then waits for the child, passes signals on, and reports the status through a pipe.
constexpr int kStatusDescriptor = 9;
constexpr const char* kSupervisor = R"("$@" 9>&- & child=$!
trap 'kill $child; wait $child; echo 143 >&9; exit' INT TERM
wait $child 2>/dev/null; echo $? >&9)";
std::atomic<bool> has_lost_a_status{false};

bool needs_supervisor() {
  struct sigaction action{};
  ::sigaction(SIGCHLD, nullptr, &action);
  return has_lost_a_status || action.sa_handler == SIG_IGN || (action.sa_flags & SA_NOCLDWAIT) != 0;
}

struct Pipe {
  Descriptor reader;
  Descriptor writer;
};

Pipe open_pipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw FileError(errno, "pipe");
  return {Descriptor(above_standard_streams(ends[0])), Descriptor(above_standard_streams(ends[1]))};
}

int reported_status(const Descriptor& reader) {
  std::array<char, 8> text{};
  pollfd watch{reader.get(), POLLIN, 0};
  const bool has_text = ::poll(&watch, 1, 0) > 0 && ::read(reader.get(), text.data(), 7) > 0;
  return has_text ? static_cast<int>(leading_number(text.data()).value_or(1)) : 128 + SIGKILL;
}

std::vector<char*> c_array(Strings& texts) {
  std::vector<char*> pointers;
  for (auto& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

// Runs between vfork and exec, on the parent's memory: system calls only.
[[noreturn]] void become(const Invocation& invocation, char** argv, char** environment, int output,
                         int status) {
  struct sigaction action{};
  for (int signal = 1; signal < NSIG; ++signal) {
    const bool ignored = ::sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
    // Python ignores SIGPIPE and SIGXFSZ for itself alone.
    if (!ignored || signal == SIGPIPE || signal == SIGXFSZ || signal == SIGTERM ||
        signal == SIGCHLD) {
      ::signal(signal, SIG_DFL);
    }
  }
  sigset_t none;
  sigemptyset(&none);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  ::prctl(PR_SET_PDEATHSIG, SIGTERM);  // a killed builder leaves no compiler behind
  if (invocation.timeout > 0) ::setpgid(0, 0);
  ::close(0);  // so that the next call needs no spare descriptor
  const bool ready =
      ::dup2(output, 1) >= 0 && ::dup2(output, 2) >= 0 && ::open("/dev/null", O_RDONLY) == 0 &&
      (status < 0 ||
       (::dup2(status, kStatusDescriptor) >= 0 && ::fcntl(kStatusDescriptor, F_SETFD, 0) == 0)) &&
      (invocation.directory.empty() || ::chdir(invocation.directory.c_str()) == 0);
  if (ready) ::execve(argv[0], argv, environment);
  ::_exit(kCannotStart);
}

// vfork, because fork would copy a training process's page tables and run CUDA's fork handlers,
// and posix_spawn cannot tie the child's life to ours.
pid_t start(const Invocation& invocation, int output, int status) {
  auto arguments = status < 0 ? Strings{} : Strings{"/bin/sh", "-c", kSupervisor, "sh"};
  append(arguments, invocation.argv);
  Strings variables;
  for (const auto& [name, value] : invocation.environment) variables.push_back(name + "=" + value);
  auto argv = c_array(arguments);
  auto environment = c_array(variables);

  sigset_t all;
  sigset_t previous;
  sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &previous);
  const pid_t pid = ::vfork();  // NOLINT(bugprone-unsafe-functions): see above
  if (pid == 0) become(invocation, argv.data(), environment.data(), output, status);
  const int error = errno;
  ::pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  if (pid < 0) throw FileError(error, invocation.argv.front());
  return pid;
}

class Child {
 public:
  Child(pid_t pid, bool has_own_group) : pid_(pid), target_(has_own_group ? -pid : pid) {}
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() { stop(); }

  bool has_ended() {
    if (status_ != kRunning) return true;
    int raw = 0;
    const pid_t result = ::waitpid(pid_, &raw, WNOHANG);
    if (result == 0 || (result < 0 && errno == EINTR)) return false;
    status_ = result < 0 ? kStatusLost : WIFSIGNALED(raw) ? 128 + WTERMSIG(raw) : WEXITSTATUS(raw);
    return true;
  }

  // SIGTERM first: ninja passes it on to the compilers, each of which has its own process group.
  void stop() {
    if (has_ended()) return;
    ::kill(target_, SIGTERM);
    for (int waited = 0; !has_ended(); ++waited) {
      if (waited == 200) ::kill(target_, SIGKILL);
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
  }

  int status() const { return status_; }

 private:
  pid_t pid_;
  pid_t target_;
  int status_ = kRunning;
};

template <typename Clock>
Nanoseconds now() {
  return std::chrono::nanoseconds(Clock::now().time_since_epoch()).count();
}

}  // namespace

Exit PosixSystem::run(const Invocation& invocation) {
  auto [reader, writer] = open_pipe();
  const bool is_supervised = needs_supervisor();
  const auto status = is_supervised ? open_pipe() : Pipe{Descriptor(-1), Descriptor(-1)};
  Child child(start(invocation, writer.get(), status.writer.get()), invocation.timeout > 0);
  writer.close();

  Exit exit;
  const auto started = steady_clock();
  std::string block(1 << 16, '\0');
  // A daemon that the child started may hold the pipe open, so its end is not waited for.
  for (bool open = true;;) {
    const bool ended = child.has_ended();
    pollfd watch{open ? reader.get() : -1, POLLIN, 0};
    std::string_view chunk;
    if (::poll(&watch, 1, ended ? 0 : open ? kPollMilliseconds : 1) > 0) {
      const auto count = ::read(reader.get(), block.data(), block.size());
      open = count > 0 || (count < 0 && errno == EINTR);
      if (count > 0) chunk = {block.data(), static_cast<std::size_t>(count)};
    }
    exit.output += chunk;
    if (invocation.on_output) invocation.on_output(chunk);
    embedder_.throw_if_interrupted();
    if (ended && chunk.empty()) break;
    if (invocation.timeout > 0 && steady_clock() - started > invocation.timeout) child.stop();
  }
  exit.status = is_supervised ? reported_status(status.reader) : child.status();
  if (exit.status != kStatusLost) return exit;
  has_lost_a_status = true;
  return run(invocation);  // compilers and probes may safely run twice
}

void PosixSystem::sleep(Nanoseconds duration) {
  std::this_thread::sleep_for(std::chrono::nanoseconds(duration));
  embedder_.throw_if_interrupted();
}

Nanoseconds PosixSystem::wall_clock() {
  return now<std::chrono::system_clock>();
}

Nanoseconds PosixSystem::steady_clock() {
  return now<std::chrono::steady_clock>();
}

Self PosixSystem::self() {
  std::array<char, 256> host{};
  ::gethostname(host.data(), host.size() - 1);
  cpu_set_t allowed;
  const int processors = ::sched_getaffinity(0, sizeof allowed, &allowed) == 0
                             ? CPU_COUNT(&allowed)
                             : static_cast<int>(std::thread::hardware_concurrency());
  return {host.data(), ::getpid(), ::geteuid(), std::max(1, processors)};
}

std::string PosixSystem::mapped_library(const std::string& name) {
  void* handle = ::dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (handle == nullptr) {
    ::dlerror();
    return "";
  }
  link_map* map = nullptr;
  std::string file =
      ::dlinfo(handle, RTLD_DI_LINKMAP, static_cast<void*>(&map)) == 0 ? map->l_name : name;
  ::dlclose(handle);
  return file;
}

std::string PosixSystem::unique_name() {
  static std::atomic<unsigned> counter{0};
  const auto me = self();
  return formatted("{}-{}-{:x}-{}", me.host, me.pid, wall_clock(), counter++);
}

}  // namespace torchmend
