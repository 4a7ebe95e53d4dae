from sfpu_lint.cli import main

main(prog_name="sfpu-lint")
