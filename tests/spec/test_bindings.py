"""How a kernel comes by its operation, and what the rules then say."""

import pytest

KERNEL = """#include "sfpi.h"
using namespace sfpi;
{comment}
inline void mine({parameters}) {{
    vFloat x = dst_reg[0];
    {body}
    dst_reg[0] = x;
}}
"""
LEAKY = "v_if (x < 0.0f) { x *= 0.25f; } v_endif;"


@pytest.fixture
def check(lint, tmp_path):
    def run(body, comment="", parameters="", config=""):
        (tmp_path / "mine.h").write_text(KERNEL.format(comment=comment, parameters=parameters, body=body))
        (tmp_path / "sfpu-lint.toml").write_text(config)
        return lint(tmp_path / "mine.h", "--arch", "blackhole", "--jobs", 1)

    return run


def found(done):
    return [(it["rule"], it["severity"], it["line"]) for it in done.data["findings"]]


def test_a_comment_may_fix_a_parameter(check):
    assert found(check(LEAKY, "// sfpu-lint: operation leaky_relu(slope=1/4) as in the paper")) == []
    assert found(check(LEAKY, "/* sfpu-lint: operation leaky_relu */")) == [("reference-mismatch", "error", 6)]


def test_the_configuration_adds_an_operation_and_binds_it(check):
    config = """
        bind = { "mi*" = "step" }
        [operations.step]
        reference = "x if x >= edge else 0"
        parameters = ["edge"]
        ordinary = [[1.5]]
        thresholds = ["edge"]
        special = { "nan" = "any" }
    """
    done = check("v_if (x <= edge) { x = 0.0f; } v_endif;", parameters="float edge", config=config)
    assert found(done) == [("boundary-strictness", "error", 6)]
    assert done.data["findings"][0]["witness"]["inputs"] == ["0x3fc00000"]


def test_a_domain_also_holds_for_the_hazard_rules(check):
    body, bind = "x = (x * 1e-30f) * 1e30f;", 'bind = { mine = "same" }\n[operations.same]\nreference = "x"\n'
    assert found(check(body, config=bind)) == [("intermediate-underflow", "error", 6)]
    assert found(check(body, config=bind + "domain = { x = [1, 1e30] }")) == []


@pytest.mark.parametrize(
    ("comment", "complaint"),
    [
        ("operation sofplus", "mine.h:3: unknown operation 'sofplus'; did you mean 'softplus'?"),
        ("operation atan2", "atan2 takes 2"),
    ],
)
def test_a_binding_that_cannot_hold_is_reported(check, comment, complaint):
    done = check(LEAKY, f"// sfpu-lint: {comment}")
    assert done.returncode == 2
    assert complaint in done.stderr


@pytest.mark.parametrize(("conversion", "expected"), [("convert<vSMag>(q)", []), ("as<vSMag>(q)", ["error"])])
def test_operands_of_different_kinds(lint, tmp_path, conversion, expected):
    (tmp_path / "mine.h").write_text(f"""#include "sfpi.h"
        using namespace sfpi;
        // sfpu-lint: operation dequantize(offset=0)
        // sfpu-lint: assume in0 in [-128, 127]
        inline void mine() {{
            for (int row = 0; row < 8; ++row, dst_reg++) {{
                vInt q = dst_reg[0].mode<DataLayout::I32>();
                dst_reg[0] = convert<vFloat>({conversion}, RoundMode::Nearest) * vFloat(dst_reg[32]);
            }}
        }}""")
    report = lint(tmp_path / "mine.h", "--arch", "blackhole").data
    assert [entry["operation"] for entry in report["entries"]] == ["dequantize"]
    assert [finding["severity"] for finding in report["findings"]] == expected


def test_a_list_of_kinds_must_fit_the_operands(check):
    done = check(
        LEAKY, "// sfpu-lint: operation odd", config='[operations.odd]\nreference = "x"\nreads = ["int32", "float"]'
    )
    assert (done.returncode, "a list for `reads` needs 1 kind(s)" in done.stderr) == (2, True)
