#include "bindings/bindings.hpp"

namespace py = pybind11;

namespace torchmend {
namespace {

// A missing key reads as None, and None as empty.
class Fields {
 public:
  explicit Fields(py::handle fields) : fields_(py::reinterpret_borrow<py::dict>(fields)) {}

  py::object get(const char* name) const { return fields_.attr("get")(name); }
  std::string bytes(const char* name) const { return bytes_of(get(name)); }
  std::string text(const char* name) const {
    const auto value = get(name);
    return value.is_none() ? "" : value.attr("encode")("utf-8", "replace").cast<std::string>();
  }
  int number(const char* name) const { return get(name).is_none() ? 0 : get(name).cast<int>(); }
  bool flag(const char* name) const { return py::bool_(get(name)); }
  py::list items(const char* name) const {
    return get(name).is_none() ? py::list() : py::list(get(name));
  }
  Code code() const { return code_named(text("code")).value_or(Code::unknown); }

 private:
  py::dict fields_;
};

}  // namespace

std::string bytes_of(py::handle text) {
  if (text.is_none()) return "";
  if (py::isinstance<py::bytes>(text)) return text.cast<std::string>();
  const auto encoded = py::reinterpret_steal<py::object>(PyUnicode_EncodeFSDefault(text.ptr()));
  if (encoded) return encoded.cast<std::string>();
  PyErr_Clear();
  return text.attr("encode")("utf-8", "replace").cast<std::string>();
}

Strings strings_of(py::handle items) {
  Strings strings;
  for (const auto item : items) strings.push_back(bytes_of(item));
  return strings;
}

Context context_from(const py::dict& fields) {
  const Fields from(fields);
  Context context;
  for (const auto& [name, value] : py::dict(from.get("environment"))) {
    context.environment[bytes_of(name)] = bytes_of(value);
  }
  context.working_directory = from.bytes("working_directory");
  context.python = {from.bytes("python"), from.bytes("python_version"), from.bytes("prefix"),
                    from.bytes("python_include"), strings_of(from.items("import_paths"))};
  context.torch = {from.bytes("torch_root"), from.bytes("torch_version"),
                   Version::parse(from.bytes("torch_cuda")), from.bytes("cuda_home"),
                   from.bytes("replaced_home")};
  context.gpu_script = from.bytes("gpu_script");
  context.launcher = strings_of(from.items("launcher"));
  context.ninja_folders = strings_of(from.items("ninja_folders"));
  return context;
}

Request request_from(const py::dict& fields) {
  const Fields from(fields);
  Request request;
  request.name = from.bytes("name");
  request.directory = from.bytes("directory");
  request.verbose = from.flag("verbose");
  request.is_jit = from.flag("is_jit");
  request.is_executable = from.flag("is_executable");
  request.is_first_call = from.flag("is_first_call");
  request.torch_chose_targets = from.flag("torch_chose_targets");
  request.ninja_file = from.bytes("ninja_file");
  request.paths = strings_of(from.items("paths"));
  for (const auto command : from.items("commands")) request.commands.push_back(strings_of(command));
  for (const auto item : from.items("pieces")) {
    const Fields piece(item);
    request.pieces.push_back({piece.bytes("file"), piece.number("first_line"),
                              piece.number("line_count"), piece.bytes("label"),
                              piece.bytes("caller_file"), piece.number("caller_line")});
  }
  const std::map<std::string, Seam> seams{{"architectures", Seam::architectures},
                                          {"toolkit_version", Seam::toolkit_version},
                                          {"paths", Seam::paths}};
  for (const auto& [name, seam] : seams) {
    const auto refusal = from.text(("refused_" + name).c_str());
    if (!refusal.empty()) request.refusals[seam] = refusal;
  }
  return request;
}

Diagnostic diagnostic_from(const py::dict& fields) {
  const Fields from(fields);
  Diagnostic diagnostic{
      from.code(),          from.text("message"),
      from.text("subject"), from.text("severity") == "error" ? Severity::error : Severity::warning,
      from.text("file"),    from.number("line"),
      from.number("column")};
  for (const auto& line : split(from.text("evidence"), "\n")) {
    if (starts_with(line, "note: ")) {
      diagnostic.notes.emplace_back(after(line, " "));
    } else if (diagnostic.evidence.empty()) {
      diagnostic.evidence = line;
    }
  }
  diagnostic.help = from.text("help");
  return diagnostic;
}

Repair repair_from(const py::dict& fields) {
  const Fields from(fields);
  return {from.code(),
          from.text("grade") == "safe" ? Grade::safe : Grade::risky,
          from.text("cause"),
          from.text("description"),
          from.text("permanent_fix"),
          outcome_named(from.text("outcome"))};
}

Report report_from(const py::dict& fields) {
  const Fields from(fields);
  Report report{from.flag("ok")};
  for (const auto item : from.items("diagnostics")) {
    report.diagnostics.push_back(diagnostic_from(item.cast<py::dict>()));
  }
  for (const auto item : from.items("repairs")) {
    report.repairs.push_back(repair_from(item.cast<py::dict>()));
  }
  report.log_path = from.bytes("log_path");
  report.first_error = from.text("first_error");
  return report;
}

}  // namespace torchmend
