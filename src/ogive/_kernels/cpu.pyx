"""Which instruction sets this CPU and its operating system support."""

cdef extern from *:
    """
    #if defined(__x86_64__) && defined(__GNUC__)
    #define ogive_has(feature) __builtin_cpu_supports(feature)
    #else
    #define ogive_has(feature) 0
    #endif
    #define OGIVE_AVX2 (ogive_has("avx2") && ogive_has("fma"))
    #define OGIVE_AVX512 (ogive_has("avx512f") && ogive_has("avx512dq") && ogive_has("avx512vl"))
    """
    bint OGIVE_AVX2
    bint OGIVE_AVX512
    const char* OGIVE_COMPILER

COMPILER = OGIVE_COMPILER.decode()


def instruction_sets():
    """The names of those that ogive is built for, the fastest last."""
    names = ["baseline"]
    if OGIVE_AVX2:
        names.append("avx2")
        if OGIVE_AVX512:
            names.append("avx512")
    return names
