// Memory, disk space, limits, permissions and locks.
#include "diagnose/rules/missing_file.hpp"
#include "diagnose/rules/rule.hpp"
#include "diagnose/text/names.hpp"
#include "util/format.hpp"

namespace torchmend::logs {
namespace {

constexpr std::string_view kKilled = "the compiler was killed, most likely for lack of memory";
constexpr std::string_view kNoMemory = "the compiler or linker ran out of memory";
constexpr std::string_view kRaiseOpenFiles = "allow more before the program starts: ulimit -n 4096";
constexpr std::string_view kRaiseProcesses =
    "lower MAX_JOBS, or raise `ulimit -u` or the container's limit on processes";

// Accepts "Killed" as the shell prints it for a process, but not as a word in a sentence.
bool is_shell_report(const Record& record, const Match& match, Clue& /*clue*/) {
  const auto text = std::string_view(record.text).substr(match.begin);
  return record.location.line == 0 && starts_with(text, "Killed") &&
         (text.size() == 6 || text[6] == ' ' || text[6] == ':') &&
         !starts_with_any(text.substr(6), {" by", " the"});
}

bool is_whole_number(const Record& record, const Match& match, Clue& /*clue*/) {
  return match.end == record.text.size() || !is_digit(record.text[match.end]);
}

bool is_from_a_build_tool(const Record& record, const Match& /*match*/, Clue& /*clue*/) {
  return !contains(record.text, "static TLS") &&
         !contains_any(record.line(),
                       {"CUDA", "HIP", "cuda runtime", "DefaultCPUAllocator", "mmap"});
}

// The path that a system error is about: Python prints it after the reason, other tools before.
std::string path_near(const Record& record, const Match& match) {
  const auto rest = std::string_view(record.text).substr(match.end);
  if (starts_with(rest, ": `")) return std::string(before(rest.substr(3), "`"));
  const auto lead = std::string_view(record.text).substr(0, match.begin);
  const auto words = split(lead.substr(std::min(record.message_begin, lead.size())), " `");
  for (auto word = words.rbegin(); word != words.rend(); ++word) {
    if (!contains_any(*word, {"/", "\\", "."}) || ends_with(*word, ".")) continue;
    const auto path = starts_with(*word, "mkdir(") ? before(after(*word, "("), ")") : *word;
    return std::string(path.substr(0, path.find_last_not_of(":,") + 1));
  }
  return "";
}

bool name_full_disk(const Record& record, const Match& match, Clue& clue) {
  const auto path = path_near(record, match);
  return path.empty() || clue.name(Code::disk_full, path, "no space is left to write " + path);
}

bool name_denied_path(const Record& record, const Match& match, Clue& clue) {
  if (contains_any(record.line(), {"(publickey", "docker.sock", "Docker daemon"})) return false;
  auto path = path_near(record, match);
  if (const auto rest = after(record.line(), "WinError 5]"); contains(rest, "`")) {
    path = before(after(rest, "`"), "`");
  }
  // A search along PATH ends in "Permission denied" when the program is absent and one of the
  // folders cannot be entered.
  if (!contains_any(path, {"/", "\\"}) && explain_missing_program(path, clue)) return true;
  return path.empty() || clue.name(Code::permission_denied, path, "access was denied to " + path);
}

bool advise_on_noexec(const Record& /*record*/, const Match& /*match*/, Clue& clue) {
  clue.diagnostic.help = "set TORCH_EXTENSIONS_DIR to a folder that is not mounted noexec";
  return true;
}

bool is_waiting(const Record& record, const Match& match, Clue& /*clue*/) {
  const auto rest = std::string_view(record.text).substr(match.end, 40);
  return contains_any(rest, {"in wait", "in FileBaton.wait"});
}

}  // namespace

Rules resource_rules() {
  return {
      {Code::disk_full,
       "No space left on device|Disk quota exceeded|not enough space on the disk|[WinError 112]|"
       "LNK1180|LNK1106",
       "", "the disk is full, or a quota is used up", name_full_disk},
      {Code::out_of_memory,
       "Killed signal terminated program|internal compiler error: Killed|Signal Killed|"
       "unable to execute command: Killed|died with <Signals.SIGKILL|[code=137]|"
       "signal 9 [Killed]|oom-kill event|oom_kill event|OOMKilled",
       "", kKilled},
      {Code::out_of_memory,
       "died due to signal 9|terminated with signal 9|failed with exit status 137|"
       "failed with exit code 137|failed with exit code -9|failed with exit status -9|"
       "successfully: exit code: 137|returned a non-zero code: 137",
       "", kKilled, is_whole_number},
      {Code::out_of_memory, "Killed", "", kKilled, is_shell_report},
      {Code::out_of_memory,
       "out of memory allocating|virtual memory exhausted|: memory exhausted|"
       "LLVM ERROR: out of memory|catastrophic error: out of memory|C1060:|C1076:|C1002:|C3859:|"
       "LNK1102|Memory allocation failure|[WinError 1455]|cc1plus: out of memory",
       "", kNoMemory},
      {Code::out_of_memory, "died due to signal 6", "", kNoMemory,
       [](const Record& record, const Match& /*match*/, Clue& /*clue*/) {
         return contains(record.preceding, "std::bad_alloc");
       }},
      {Code::out_of_memory, "Cannot allocate memory", "", kNoMemory, is_from_a_build_tool},
      {Code::limit_reached, "Too many open files|shared object file: Error 24", "-n",
       "too many files are open", advise<kRaiseOpenFiles>},
      {Code::limit_reached,
       "fork: Resource temporarily unavailable|fork: retry: Resource temporarily|Cannot fork|"
       "vfork: Resource temporarily unavailable|posix_spawn: Resource temporarily unavailable",
       "-u", "no further process may be started", advise<kRaiseProcesses>},
      {Code::limit_reached, "File size limit exceeded", "-f",
       "a file grew past the limit of `ulimit -f`"},
      {Code::limit_reached, "CPU time limit exceeded", "-t",
       "the compiler ran past the limit of `ulimit -t`"},
      {Code::permission_denied, "{w}: failed to map segment", "{0}",
       "code cannot be run from {0}; its folder is probably mounted noexec", advise_on_noexec},
      {Code::permission_denied,
       "Permission denied|Read-only file system|[WinError 5]|Access is denied|"
       "[Errno 1] Operation not permitted",
       "", "access to a file or folder was denied", name_denied_path},
      {Code::permission_denied, "nvcc fatal : Could not open output file {w}|LNK1168", "",
       "an output file could not be created",
       [](const Record& record, const Match& /*match*/, Clue& clue) {
         const auto line = replace_all(record.line(), "`", "");
         const std::string path(last_word(before(line, " for writing")));
         return clue.name(Code::permission_denied, path,
                          formatted("cannot create {}: it is in use, or its folder is closed, "
                                    "missing or full",
                                    path));
       }},
      {Code::stale_lock, "file_baton.py", "lock",
       "the process was waiting for another build's lock file", is_waiting, Weight::consequence},
      {Code::stale_lock, "baton.wait()", "lock",
       "the process was waiting for another build's lock file", nullptr, Weight::consequence},
      {Code::stale_lock, "Waited on lock file {w}", "{0}",
       "the process is waiting for the lock file {0}", nullptr, Weight::also_as_warning},
      {Code::cache_miss, "error[cache-miss]", "",
       "TORCHMEND_NO_COMPILE is set, and the cache does not hold this extension"},
  };
}

}  // namespace torchmend::logs
