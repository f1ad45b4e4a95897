// Binds the diagnostics, repairs and reports that the core hands to Python, and renders them.
#include "bindings/bindings.hpp"
#include "report/messages.hpp"

namespace py = pybind11;

namespace torchmend {
namespace {

template <typename Owner>
auto text_in(std::string Owner::* member) {
  return [member](const Owner& owner) { return text_or_none(owner.*member); };
}

template <typename Owner, typename Enum>
auto name_in(Enum Owner::* member) {
  return [member](const Owner& owner) { return name_of(owner.*member); };
}

auto number_in(int Diagnostic::* member) {
  return [member](const Diagnostic& each) {
    return each.*member == 0 ? std::nullopt : std::optional(each.*member);
  };
}

py::object evidence_with_notes(const Diagnostic& diagnostic) {
  Strings lines;
  if (!diagnostic.evidence.empty()) lines.push_back(diagnostic.evidence);
  for (const auto& note : diagnostic.notes) add_once(lines, "note: " + note);
  return text_or_none(join(lines, "\n"));
}

py::list candidates_of(const Diagnostic& diagnostic) {
  py::list candidates;
  for (const auto& each : diagnostic.candidates) candidates.append(text_to_python(each));
  return candidates;
}

// These read the package's public dataclasses, which users may have made or changed.
std::string text_of(py::handle owner, const char* name) {
  const py::object value = owner.attr(name);
  return value.is_none() ? "" : value.attr("encode")("utf-8", "replace").cast<std::string>();
}

Diagnostic diagnostic_from(py::handle from) {
  const auto number = [&](const char* name) {
    return from.attr(name).cast<std::optional<int>>().value_or(0);
  };
  Diagnostic diagnostic{code_named(text_of(from, "code")).value_or(Code::unknown),
                        text_of(from, "message"),
                        text_of(from, "subject"),
                        text_of(from, "severity") == "error" ? Severity::error : Severity::warning,
                        text_of(from, "file"),
                        number("line"),
                        number("column")};
  for (const auto& line : split(text_of(from, "evidence"), "\n")) {
    if (starts_with(line, "note: ")) {
      diagnostic.notes.emplace_back(after(line, " "));
    } else if (diagnostic.evidence.empty()) {
      diagnostic.evidence = line;
    }
  }
  diagnostic.help = text_of(from, "help");
  diagnostic.snippet = text_of(from, "snippet");
  diagnostic.candidates = strings_of(from.attr("candidates"));
  diagnostic.is_repaired = from.attr("repaired").cast<bool>();
  return diagnostic;
}

Report failed_report_from(const py::list& diagnostics, const py::list& repairs) {
  Report report{false};
  for (const auto each : diagnostics) report.diagnostics.push_back(diagnostic_from(each));
  for (const auto each : repairs) {
    report.repairs.push_back({code_named(text_of(each, "code")).value_or(Code::unknown),
                              text_of(each, "grade") == "safe" ? Grade::safe : Grade::risky, "",
                              text_of(each, "description"), text_of(each, "permanent_fix"),
                              outcome_named(text_of(each, "outcome"))});
  }
  return report;
}

// Returns (text, key) pairs. Notices with equal keys are printed only once in a process.
// A supervisor tells of an undefined symbol itself, after it has checked what was installed.
py::list notices_of(const Report& report, bool is_supervised) {
  py::list notices;
  for (const auto& each : report.repairs) {
    const auto key = std::string(name_of(each.code)) + each.description;
    if (each.outcome != Outcome::applied) continue;
    notices.append(py::make_tuple(text_to_python(render_notice(each)), py::bytes(key)));
  }
  for (const auto& each : report.diagnostics) {
    if (each.severity != Severity::warning) continue;
    if (is_supervised && each.code == Code::undefined_symbol) continue;
    notices.append(py::make_tuple(text_to_python(render_diagnostic(each)), py::none()));
  }
  return notices;
}

}  // namespace

void bind_reports(py::module_& module) {
  py::class_<Diagnostic>(module, "Diagnostic")
      .def_property_readonly("code", name_in(&Diagnostic::code))
      .def_property_readonly("severity", name_in(&Diagnostic::severity))
      .def_property_readonly("message",
                             [](const Diagnostic& each) { return text_to_python(each.message); })
      .def_property_readonly("subject", text_in(&Diagnostic::subject))
      .def_property_readonly("file", text_in(&Diagnostic::file))
      .def_property_readonly("line", number_in(&Diagnostic::line))
      .def_property_readonly("column", number_in(&Diagnostic::column))
      .def_property_readonly("evidence", &evidence_with_notes)
      .def_property_readonly("help", text_in(&Diagnostic::help))
      .def_property_readonly("snippet", text_in(&Diagnostic::snippet))
      .def_property_readonly("candidates", &candidates_of)
      .def_readonly("repaired", &Diagnostic::is_repaired);
  py::class_<Repair>(module, "Repair")
      .def_property_readonly("code", name_in(&Repair::code))
      .def_property_readonly("grade", name_in(&Repair::grade))
      .def_property_readonly("description", text_in(&Repair::description))
      .def_property_readonly("permanent_fix", text_in(&Repair::permanent_fix))
      .def_property_readonly("outcome", name_in(&Repair::outcome));
  py::class_<Report>(module, "Report")
      .def_readonly("ok", &Report::ok)
      .def_readonly("failed_at_load", &Report::failed_at_load)
      .def_readonly("diagnostics", &Report::diagnostics)
      .def_readonly("repairs", &Report::repairs)
      .def_property_readonly("code", [](const Report& report) { return name_of(report.code()); })
      .def_property_readonly("log", text_in(&Report::log))
      .def_property_readonly("log_path", path_in(&Report::log_path))
      .def("as_success",
           [](const Report& report) { return Report{true, report.diagnostics, report.repairs}; })
      .def("as_proposed",
           [](Report report) {
             for (auto& repair : report.repairs) repair.outcome = Outcome::proposed;
             return report;
           })
      .def("advise",
           [](Report& report, py::handle advice) {
             for (auto& diagnostic : report.diagnostics) diagnostic.help = bytes_of(advice);
             for (auto& repair : report.repairs) repair.permanent_fix = bytes_of(advice);
           })
      .def("notices", &notices_of, py::arg("is_supervised") = false)
      .def("render", [](const Report& report, const py::bytes& headline) {
        return text_to_python(render_failure(headline, report));
      });
  module.def("failed_report", &failed_report_from);
  module.def("render_diagnostic", [](py::handle each) {
    return text_to_python(render_diagnostic(diagnostic_from(each)));
  });
  module.def("exception_name", [](const std::string& code) {
    return exception_name(code_named(code).value_or(Code::unknown));
  });
}

}  // namespace torchmend
