#include "bindings/python_system.hpp"

#include "util/format.hpp"

namespace py = pybind11;

namespace torchmend {
namespace {

constexpr std::string_view kOwnFolder = "/proc/self";

// The same digest as the launcher's. A warm load hashes its library, and Python's OpenSSL does that
// several times as fast as portable code.
std::string hashlib_digest(std::string_view bytes) {
  const GilHeld held;
  const auto view = py::memoryview::from_memory(bytes.empty() ? "" : bytes.data(),
                                                static_cast<py::ssize_t>(bytes.size()));
  const auto hash = call(py::module_::import("hashlib").attr("sha256"), view);
  return hash.attr("hexdigest")().cast<std::string>().substr(0, 32);
}

}  // namespace

PythonSystem::PythonSystem(py::object client)
    : PosixSystem({hashlib_digest, [this] { throw_if_interrupted(); }}),
      client_(std::move(client)),
      process_(client_.is_none() ? 0 : client_.attr("process").cast<int>()) {}

void PythonSystem::throw_if_interrupted() const {
  const GilHeld held;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
  if (process_ != 0) call(client_.attr("raise_if_gone"));
}

std::optional<std::string> PythonSystem::read_part(const std::string& path, std::uint64_t offset,
                                                   std::size_t limit) {
  if (process_ == 0 || !starts_with(path, kOwnFolder)) {
    return PosixSystem::read_part(path, offset, limit);
  }
  const auto file = formatted("/proc/{}{}", process_, path.substr(kOwnFolder.size()));
  return PosixSystem::read_part(file, offset, limit);
}

std::optional<Symlink> PythonSystem::read_link(const std::string& path) {
  auto link = PosixSystem::read_link(path);
  if (link && process_ != 0 && path == kOwnFolder) link->target = std::to_string(process_);
  return link;
}

Self PythonSystem::self() {
  auto me = PosixSystem::self();
  if (process_ != 0) me.pid = process_;
  return me;
}

std::string PythonSystem::mapped_library(const std::string& name) {
  if (process_ == 0) return PosixSystem::mapped_library(name);
  const GilHeld held;
  return bytes_of(call(client_.attr("mapped_library"), py::bytes(name)));
}

}  // namespace torchmend
