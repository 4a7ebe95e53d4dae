// Stands for the generated calls. libclang precompiles a prelude only if the main file exists on disk.
