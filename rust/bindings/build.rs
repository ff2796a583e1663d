fn main() {
    // `Py_3_13`, `Py_GIL_DISABLED` and the like: the fast paths depend on the interpreter's layouts.
    pyo3_build_config::use_pyo3_cfgs();
}
