from tests.runs.workbench import succeeded


class TestCommand:
    def test_gets_arguments_without_a_shell_and_keeps_its_output(self, bench, define):
        define("NOTE", default="a b; $HOME")
        run = succeeded(bench.run('steps: [command: [echo, "${NOTE}"]]'))
        assert run.steps.get().message == "a b; $HOME"

    def test_gets_none_of_the_workers_environment(self, bench):
        run = succeeded(bench.run("steps: [{command: [env], env: {DAY: monday}}]"))
        names = {line.partition("=")[0] for line in run.steps.get().message.splitlines()}
        assert {"PATH", "DAY"} <= names
        assert {name for name in names if not name.startswith(("LC_", "LANG"))} <= {"PATH", "HOME", "DAY"}

    def test_must_be_allowed(self, bench):
        assert "ETLVARS_COMMANDS" in bench.run("steps: [command: [date]]").error

    def test_fails_with_its_exit_status(self, bench):
        run = bench.run("steps: [command: [sh, -c, 'echo no file >&2; exit 7']]")
        assert run.error == "sh ended with exit status 7."
        assert run.steps.get().message.startswith("no file")

    def test_keeps_the_end_of_long_output_even_with_a_nul_in_it(self, bench):
        run = succeeded(bench.run(r"""steps: [command: [sh, -c, 'seq 300000; printf "\000end"']]"""))
        message = run.steps.get().message
        assert message.endswith("300000\n\ufffdend")
        assert len(message) < 60_000
