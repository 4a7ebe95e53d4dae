// sfpu-lint's own declarations of the sfpi dialect. They give clang the types; the meanings are in Python.
#pragma once
#include <sfpu_lint_std.h>

#define sfpi_inline inline
#ifdef ARCH_WORMHOLE
#define SFPU_LINT_WORMHOLE 1
#else
#define SFPU_LINT_WORMHOLE 0
#endif

#include <sfpi_modifiers.h>
#include <sfpi_types.h>

#include <sfpi_builtins.h>
#include <sfpi_library.h>
