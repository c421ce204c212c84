/* A user's extension, valid as C and as C++, that calls every function of ogive.h. */

#include <ogive.h>

#define N_COLUMNS 2

/* run(X, y, alpha): X and y are bytes of doubles. */
static PyObject *run(PyObject *self, PyObject *arguments) {
    Py_buffer X, y;
    double alpha, coef[N_COLUMNS], again[N_COLUMNS], d_coef[N_COLUMNS];
    double intercept, other_intercept, d_intercept, cost, cost_before;
    ogive_dataset data;
    ogive_options options = ogive_default_options();
    ogive_result result, other;
    ogive_fitter fitter;
    ogive_status status;
    (void) self;
    if (!PyArg_ParseTuple(arguments, "y*y*d", &X, &y, &alpha)) {
        return NULL;
    }
    memset(&data, 0, sizeof data);
    data.n_rows = y.len / (Py_ssize_t) sizeof(double);
    data.n_columns = N_COLUMNS;
    data.values = X.buf;
    data.y = (const double *) y.buf;
    result.coef = coef;
    result.intercept = &intercept;
    other.coef = again;
    other.intercept = &other_intercept;

    Py_BEGIN_ALLOW_THREADS
    status = ogive_fit(&data, &options, alpha, 0.0, &result);
    if (status == OGIVE_OK) {
        status |= ogive_cross_entropy(&data, coef, intercept, 0.0, alpha, &cost);
        status |= ogive_gradient(&data, coef, intercept, 0.0, d_coef, &d_intercept);
        status |= ogive_open_fitter(&fitter, &data, &options);
        status |= ogive_refit(&fitter, alpha, 1.0, &other);
        ogive_close_fitter(&fitter);
        status |= ogive_gradient_step(&data, again, &other_intercept, 0.1, alpha, 0.0, &cost_before);
    }
    Py_END_ALLOW_THREADS

    PyBuffer_Release(&X);
    PyBuffer_Release(&y);
    if (status != OGIVE_OK) {
        return PyErr_Format(PyExc_ValueError, "%d: %s", status, ogive_last_error());
    }
    return Py_BuildValue(
        "(dd)(dd)(dd)(dd)(dd)", coef[0], coef[1], result.objective, cost, d_coef[0], d_coef[1],
        other.objective, cost_before, ogive_sigmoid(0.0), ogive_log_sigmoid(-800.0));
}

static PyMethodDef methods[] = {{"run", run, METH_VARARGS, NULL}, {NULL, NULL, 0, NULL}};
static PyModuleDef definition = {
    PyModuleDef_HEAD_INIT, "extension", NULL, -1, methods, NULL, NULL, NULL, NULL};

PyMODINIT_FUNC PyInit_extension(void) {
    PyObject *module = ogive_import() < 0 ? NULL : PyModule_Create(&definition);
#ifdef Py_GIL_DISABLED
    if (module) {
        PyUnstable_Module_SetGIL(module, Py_MOD_GIL_NOT_USED);
    }
#endif
    return module;
}
