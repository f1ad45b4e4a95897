// Binds the queries about the machine and the cache. The dicts made here are the JSON that
// `torchmend doctor` and `torchmend cache` print.
#include "bindings/session.hpp"
#include "cache/extensions.hpp"
#include "cache/history.hpp"
#include "model/report.hpp"
#include "preflight/inventory.hpp"
#include "storage/eviction.hpp"

namespace py = pybind11;
using pybind11::literals::operator""_a;

namespace torchmend {
namespace {

py::list candidates_to_python(const std::vector<Candidate>& candidates) {
  py::list items;
  for (const auto& each : candidates) {
    items.append(py::dict(
        "label"_a = text_to_python(each.label), "path"_a = path_to_python(each.path),
        "version"_a = each.version.empty() ? py::object(py::none()) : py::str(each.version),
        "chosen"_a = each.is_chosen, "reason"_a = text_to_python(each.reason)));
  }
  return items;
}

py::dict inventory(Session& session) {
  const auto found = without_gil([&] { return take_inventory(session.machine); });
  return py::dict(
      "driver"_a = found.gpus.driver ? py::object(py::str(found.gpus.driver->text())) : py::none(),
      "gpus"_a = paths_to_python(found.gpus.names),
      "toolkits"_a = candidates_to_python(found.toolkits),
      "compilers"_a = candidates_to_python(found.compilers), "fingerprint"_a = found.fingerprint);
}

py::dict extension_to_python(const CachedExtension& extension) {
  const auto& [name, script] = extension.owner;
  return py::dict("name"_a = text_to_python(name),
                  "script"_a = script.empty() ? py::object(py::none()) : path_to_python(script),
                  "bytes"_a = extension.bytes, "used_at"_a = extension.used / kSecond,
                  "libraries"_a = extension.libraries, "objects"_a = extension.objects,
                  "torch"_a = paths_to_python(extension.torch_versions));
}

py::dict cache_info(Session& session) {
  auto& store = session.machine.store;
  const auto items = without_gil([&] { return cached_items(store); });
  std::map<std::string, std::pair<int, std::int64_t>> usage;
  for (const auto& item : items) {
    auto& [count, bytes] = usage[item.section];
    ++count;
    bytes += item.bytes;
  }
  py::dict sections;
  for (const auto& [name, sum] : usage) {
    sections[py::str(name)] = py::dict("items"_a = sum.first, "bytes"_a = sum.second);
  }
  py::list extensions;
  for (const auto& each : without_gil([&] { return extensions_in(session.machine, items); })) {
    extensions.append(extension_to_python(each));
  }
  return py::dict("format"_a = kCacheFormat, "directories"_a = paths_to_python(store.roots()),
                  "limit"_a = store.settings.cache_size, "contents"_a = sections,
                  "extensions"_a = extensions);
}

py::object cache_why(Session& session, py::handle name) {
  const auto history = history_of(session.machine, bytes_of(name));
  if (!history) return py::none();
  return py::dict("built_at"_a = history->built_at / kSecond,
                  "directory"_a = path_to_python(history->directory),
                  "reasons"_a = paths_to_python(history->reasons),
                  "changed_since"_a = history->pending.empty() ? py::object(py::none())
                                                               : text_to_python(history->pending));
}

py::object recall(Session& session, const std::string& key) {
  const auto answer = session.machine.store.recall_answer(key);
  return answer ? py::object(py::bytes(*answer)) : py::none();
}

}  // namespace

void bind_machine(py::class_<Session>& session) {
  session
      .def("is_mapped",
           [](Session& self, py::handle file) {
             return !self.system.mapped_library(bytes_of(file)).empty();
           })
      .def("gpu_capabilities",
           [](Session& self) {
             return without_gil([&] { return find_gpus(self.machine).capabilities; });
           })
      .def("torch_architectures",
           [](Session& self) {
             return without_gil([&] { return torch_architectures(self.machine); });
           })
      .def("inventory", &inventory)
      .def("recall", &recall)
      .def("remember",
           [](Session& self, const std::string& key, const py::bytes& answer) {
             self.machine.store.remember_answer(key, answer);
           })
      .def("work_folder",
           [](Session& self) { return path_to_python(self.machine.store.folder("work")); })
      .def("temporary_path",
           [](Session& self, py::handle folder) {
             return path_to_python(self.system.temporary_path(bytes_of(folder)));
           })
      .def("cache_notices",
           [](Session& self) { return Report{true, {}, self.machine.store.relocations()}; })
      .def("cache_info", &cache_info)
      .def("cache_why", &cache_why)
      .def("cache_clean",
           [](Session& self) { return without_gil([&] { return evict(self.machine.store, 0); }); });
}

}  // namespace torchmend
