// Binds the values that Python hands to the core. Each takes its fields as keyword arguments.
#include "bindings/bindings.hpp"
#include "frontends/command/command_job.hpp"
#include "frontends/command/installed_package.hpp"
#include "frontends/setuptools/setup_script.hpp"
#include "model/context.hpp"
#include "model/request.hpp"
#include "repair/choice.hpp"

namespace py = pybind11;

namespace torchmend {
namespace {

template <typename Value>
class ValueClass : public py::class_<Value> {
 public:
  ValueClass(py::module_& module, const char* name) : py::class_<Value>(module, name) {
    this->def(py::init([](const py::kwargs& fields) {
      auto value = py::cast(Value{});
      for (const auto& [field, content] : fields) py::setattr(value, field, content);
      return value.template cast<Value>();
    }));
  }

  ValueClass& field(const char* name, std::string Value::* member) {
    this->def_property(name, path_in(member),
                       [member](Value& value, py::handle text) { value.*member = bytes_of(text); });
    return *this;
  }

  ValueClass& field(const char* name, Strings Value::* member) {
    return input(name,
                 [member](Value& value, py::handle items) { value.*member = strings_of(items); });
  }

  template <typename Field>
  ValueClass& field(const char* name, Field Value::* member) {
    this->def_readwrite(name, member);
    return *this;
  }

  // A field that Python only writes.
  template <typename Setter>
  ValueClass& input(const char* name, const Setter& setter) {
    this->def_property(name, nullptr, setter);
    return *this;
  }
};

void bind_context(py::module_& module) {
  ValueClass<TorchInstall>(module, "TorchInstall")
      .field("root", &TorchInstall::root)
      .field("version", &TorchInstall::version)
      .field("cuda_home", &TorchInstall::cuda_home)
      .field("replaced_home", &TorchInstall::replaced_home)
      .def_property(
          "cuda",
          [](const TorchInstall& torch) {
            return text_or_none(torch.cuda ? torch.cuda->text() : "");
          },
          [](TorchInstall& torch, py::handle text) {
            torch.cuda = Version::parse(bytes_of(text));
          });
  ValueClass<PythonInstall>(module, "PythonInstall")
      .field("executable", &PythonInstall::executable)
      .field("version", &PythonInstall::version)
      .field("prefix", &PythonInstall::prefix)
      .field("base_prefix", &PythonInstall::base_prefix)
      .field("include", &PythonInstall::include)
      .field("import_paths", &PythonInstall::import_paths);
  ValueClass<Context>(module, "Context")
      .field("environment", &Context::environment)
      .field("working_directory", &Context::working_directory)
      .field("python", &Context::python)
      .field("torch", &Context::torch)
      .field("interpreter", &Context::interpreter)
      .field("gpu_script", &Context::gpu_script)
      .field("compat_headers", &Context::compat_headers)
      .field("launcher", &Context::launcher)
      .field("ninja_folders", &Context::ninja_folders);
}

void bind_command_values(py::module_& module) {
  ValueClass<CommandRun>(module, "CommandRun")
      .field("status", &CommandRun::status)
      .field("was_interrupted", &CommandRun::was_interrupted)
      .input("log", [](CommandRun& run, const py::bytes& log) { run.log = log; })
      .field("has_reported_error", &CommandRun::has_reported_error)
      .field("repairs", &CommandRun::repairs)
      .field("suspects", &CommandRun::suspects)
      .field("can_be_repeated", &CommandRun::can_be_repeated)
      .field("may_offer_torchmend", &CommandRun::may_offer_torchmend)
      .field("python", &CommandRun::python)
      .field("torch", &CommandRun::torch);
  ValueClass<InstalledPackage>(module, "InstalledPackage")
      .field("name", &InstalledPackage::name)
      .field("version", &InstalledPackage::version)
      .field("libraries", &InstalledPackage::libraries)
      .field("source", &InstalledPackage::source)
      .field("is_local_build", &InstalledPackage::is_local_build)
      .field("installer", &InstalledPackage::installer)
      .field("arguments", &InstalledPackage::arguments)
      .field("rebuild_command", &InstalledPackage::rebuild_command)
      .field("is_from_index", &InstalledPackage::is_from_index)
      .field("has_cuda_sources", &InstalledPackage::has_cuda_sources);
}

}  // namespace

void bind_requests(py::module_& module) {
  bind_context(module);
  bind_command_values(module);
  ValueClass<InlineSource>(module, "InlineSource")
      .field("file", &InlineSource::file)
      .field("argument", &InlineSource::argument)
      .field("strings", &InlineSource::strings)
      .field("is_list", &InlineSource::is_list)
      .field("first_line", &InlineSource::first_line)
      .field("functions", &InlineSource::functions)
      .field("caller_file", &InlineSource::caller_file)
      .field("caller_text", &InlineSource::caller_text)
      .field("call_line", &InlineSource::call_line);
  ValueClass<SetupRun>(module, "SetupRun")
      .field("script", &SetupRun::script)
      .field("error", &SetupRun::error)
      .field("can_run_again", &SetupRun::can_run_again)
      .field("least_cuda", &SetupRun::least_cuda)
      .field("wheel", &SetupRun::wheel)
      .field("wheel_libraries", &SetupRun::wheel_libraries)
      .field("sources", &SetupRun::sources)
      .field("has_asked_for_gpu", &SetupRun::has_asked_for_gpu)
      .field("misses_toolkit", &SetupRun::misses_toolkit)
      .field("was_told_yes", &SetupRun::was_told_yes)
      .field("has_failed_with_cuda", &SetupRun::has_failed_with_cuda)
      .field("cuda_switch", &SetupRun::cuda_switch)
      .field("build_switch", &SetupRun::build_switch)
      .field("list_variable", &SetupRun::list_variable)
      .field("list_separator", &SetupRun::list_separator)
      .field("list_has_dots", &SetupRun::list_has_dots)
      .field("has_own_list", &SetupRun::has_own_list);
  py::enum_<TorchCheck>(module, "TorchCheck")
      .value("architectures", TorchCheck::architectures)
      .value("toolkit_version", TorchCheck::toolkit_version)
      .value("paths", TorchCheck::paths);
  ValueClass<Request>(module, "Request")
      .field("name", &Request::name)
      .field("directory", &Request::directory)
      .field("verbose", &Request::verbose)
      .field("says_routes", &Request::says_routes)
      .field("is_jit", &Request::is_jit)
      .field("is_executable", &Request::is_executable)
      .field("is_first_call", &Request::is_first_call)
      .field("torch_chose_archs", &Request::torch_chose_archs)
      .field("ninja_file", &Request::ninja_file)
      .field("paths", &Request::paths)
      .field("inline_sources", &Request::inline_sources)
      .field("script", &Request::script)
      .field("line_overwriting_list", &Request::line_overwriting_list)
      .field("package", &Request::package)
      .field("project_sources", &Request::project_sources)
      .field("earlier_repairs", &Request::earlier_repairs)
      .def_property(
          "commands",
          [](const Request& request) {
            py::list commands;
            for (const auto& command : request.commands) commands.append(paths_to_python(command));
            return commands;
          },
          [](Request& request, py::handle commands) {
            request.commands.clear();
            for (const auto command : commands) request.commands.push_back(strings_of(command));
          })
      .def("refuse", [](Request& request, TorchCheck check,
                        py::handle error) { request.refusals[check] = bytes_of(error); })
      .def("follows_porting",
           [](const Request& request) { return reason_to_port_first(request).has_value(); })
      .def("copy", [](const Request& request) { return request; });
}

}  // namespace torchmend
