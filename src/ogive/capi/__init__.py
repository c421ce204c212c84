"""ogive for Cython: cimport from `ogive.capi.common`, `ogive.capi.kernels` and `ogive.capi.fit`.

The .pxd files beside this one are the reference. docs/embedding.md has the stability policy.
"""
