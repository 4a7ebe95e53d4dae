// What goes in front of a kernel that needs none of the vendor's headers.
#include <sfpi.h>
#include <sfpu_lint_defines.h>
#include <sfpu_lint_instructions.h>
