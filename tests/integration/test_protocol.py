"""The state that a process under `torchmend run` inherits, and what it costs."""

RUN = ("torchmend", "run", "--report", "report.json", "--", "python")


def test_a_child_gets_one_private_variable_and_imports_nothing_slow(machine):
    script = """
import os, sys
print([name for name in os.environ if name.startswith("_TORCHMEND")])
print({"json", "dataclasses", "logging", "torchmend._core"} & set(sys.modules))
"""
    assert machine.command(*RUN, "-c", script).stdout == "['_TORCHMEND_STATE']\nset()\n"


def test_a_restart_keeps_its_fixes_from_its_children(machine):
    script = """
        import os, subprocess, sys
        from torchmend._protocol.state import applied_fixes, restart
        print(applied_fixes(), os.path.basename(os.getcwd()), flush=True)
        if sys.argv[1:]:
            sys.exit()
        if len(applied_fixes()) < 2:
            os.chdir("/")
            restart("ab"[len(applied_fixes())])
        subprocess.run([sys.executable, __file__, "child"])
    """
    shown = machine.command(*RUN, machine.write("again.py", script)).succeeded().stdout
    fixes = ["[]", "['a']", "['a', 'b']", "[]"]
    assert shown.splitlines() == [f"{each} {machine.project.name}" for each in fixes]
