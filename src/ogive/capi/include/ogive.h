/* ogive for C and C++ extensions of Python. `ogive.get_include()` is this file's folder.
 *
 * There is nothing to link. Call ogive_import() once in each source file that uses the functions,
 * holding the GIL. After that they may be called with or without it. None leaves a Python
 * exception set. docs/embedding.md says when each takes the GIL, and has the stability policy.
 */

#ifndef OGIVE_H
#define OGIVE_H

#include <Python.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

#define OGIVE_ABI_VERSION 1

/* A negative status is a failure: no output was written, and ogive_last_error() says why. */
typedef int ogive_status;
enum {
    OGIVE_OK = 0,
    OGIVE_MAX_ITER = 1,
    OGIVE_STALLED = 2,      /* rounding stopped the fit short of tol */
    OGIVE_SEPARATED = 3,    /* there is no finite optimum */
    OGIVE_BAD_ARGUMENT = -1,
    OGIVE_NOT_FINITE = -2,  /* in X, the offset or the scores */
    OGIVE_BAD_TARGET = -3,  /* in y or the weights */
    OGIVE_NO_WEIGHT = -4,
    OGIVE_ONE_CLASS = -5,   /* a class has no weight */
    OGIVE_NO_MEMORY = -6,
    OGIVE_INTERRUPTED = -7, /* by Ctrl-C, which Python raises when it next runs */
    OGIVE_FAILED = -8
};

enum { OGIVE_ROW_MAJOR = 0, OGIVE_COLUMN_MAJOR = 1, OGIVE_CSR = 2, OGIVE_CSC = 3 };

/* y holds, in turn: 0, 1 or proportions; numbers; the codes 0 to n_classes - 1. */
enum { OGIVE_LOGISTIC = 0, OGIVE_SQUARED = 1, OGIVE_MULTINOMIAL = 2 };

/* Your arrays, which are only read. A zeroed struct means row-major doubles. */
typedef struct {
    Py_ssize_t n_rows;
    Py_ssize_t n_columns;
    const void *values;          /* X, contiguous, or its stored entries */
    const void *indices;         /* CSR and CSC only, as in SciPy */
    const void *indptr;
    const double *y;             /* n_rows */
    const double *sample_weight; /* n_rows, or NULL */
    const double *offset;        /* n_rows (by n_classes, row-major), or NULL; fits only */
    int layout;
    int float32;                 /* `values` are floats, not doubles */
    int int64;                   /* `indices` and `indptr` are int64_t, not int32_t */
} ogive_dataset;

/* Always start from ogive_default_options(). The defaults are in brackets. */
typedef struct {
    int loss;                     /* [OGIVE_LOGISTIC] */
    int n_classes;                /* for OGIVE_MULTINOMIAL only */
    int fit_intercept;            /* [1] */
    int standardize;              /* [0] */
    int warm_start;               /* start from what the result's arrays hold [0] */
    int n_threads;                /* -1 is all cores [1] */
    double tol;                   /* for gap / objective, down to the objective's rounding [1e-7] */
    Py_ssize_t max_iter;          /* [1000] */
    uint64_t seed;                /* [0] */
    const double *penalty_factor; /* these three have n_columns entries [NULL] */
    const double *lower;
    const double *upper;
    uint64_t reserved[8];         /* leave as it is */
} ogive_options;

/* You set the two pointers, and a fit fills in the rest. */
typedef struct {
    double *coef;      /* n_columns, or n_classes by n_columns, row-major */
    double *intercept; /* 1, or n_classes */
    double objective;
    double gap;        /* a proved bound on P - P*: `objective` less its minimum */
    Py_ssize_t n_iter;
} ogive_result;

/* A solver bound to one dataset's arrays. Use it from one thread at a time. */
typedef struct {
    void *state;
} ogive_fitter;

static int (*ogive_abi_version)(void);
/* Why this thread's latest failed call failed, in UTF-8. */
static const char *(*ogive_last_error)(void);

/* The kernels: the Python functions of the same names, on the calling thread alone. */
static double (*ogive_sigmoid)(double z);
static double (*ogive_log_sigmoid)(double z);
static ogive_status (*ogive_cross_entropy)(
    const ogive_dataset *data, const double *coef, double intercept, double l1, double l2,
    double *cost);
static ogive_status (*ogive_gradient)(
    const ogive_dataset *data, const double *coef, double intercept, double l2, double *d_coef,
    double *d_intercept);
/* One proximal step, in place. `cost` is the cost before it. */
static ogive_status (*ogive_gradient_step)(
    const ogive_dataset *data, double *coef, double *intercept, double learning_rate, double l1,
    double l2, double *cost);

/* One fit, of the objective of `ogive.solve`. */
static ogive_options (*ogive_default_options)(void);
static ogive_status (*ogive_fit)(
    const ogive_dataset *data, const ogive_options *options, double alpha, double l1_ratio,
    ogive_result *result);

/* Many fits. The dataset's arrays must outlive the fitter, and each refit reads them afresh. */
static ogive_status (*ogive_open_fitter)(
    ogive_fitter *fitter, const ogive_dataset *data, const ogive_options *options);
static ogive_status (*ogive_refit)(
    ogive_fitter *fitter, double alpha, double l1_ratio, ogive_result *result);
static void (*ogive_close_fitter)(ogive_fitter *fitter);

/* Not for callers: copies a function's address from the table that Cython exports. */
static inline int ogive_bind_(const char *module_name, const char *name, void *function) {
    PyObject *module = PyImport_ImportModule(module_name);
    PyObject *table = module ? PyObject_GetAttrString(module, "__pyx_capi__") : NULL;
    PyObject *capsule = table ? PyMapping_GetItemString(table, name) : NULL;
    void *address = capsule ? PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule)) : NULL;
    Py_XDECREF(capsule);
    Py_XDECREF(table);
    Py_XDECREF(module);
    if (address) {
        memcpy(function, &address, sizeof address);
    }
    return address != NULL;
}

/* Returns 0, or -1 with a Python exception set. */
static inline int ogive_import(void) {
#define OGIVE_BIND_(module, name) ogive_bind_("ogive.capi." #module, #name, &ogive_##name)
    if (!OGIVE_BIND_(common, abi_version)) {
        return -1;
    }
    if (ogive_abi_version() != OGIVE_ABI_VERSION) {
        PyErr_Format(
            PyExc_ImportError, "This module was built for ogive's ABI %d, but ABI %d is installed.",
            OGIVE_ABI_VERSION, ogive_abi_version());
        return -1;
    }
    return OGIVE_BIND_(common, last_error) && OGIVE_BIND_(kernels, sigmoid) &&
           OGIVE_BIND_(kernels, log_sigmoid) && OGIVE_BIND_(kernels, cross_entropy) &&
           OGIVE_BIND_(kernels, gradient) && OGIVE_BIND_(kernels, gradient_step) &&
           OGIVE_BIND_(fit, default_options) && OGIVE_BIND_(fit, fit) &&
           OGIVE_BIND_(fit, open_fitter) && OGIVE_BIND_(fit, refit) &&
           OGIVE_BIND_(fit, close_fitter) ? 0 : -1;
#undef OGIVE_BIND_
}

#ifdef __cplusplus
}
#endif

#endif
