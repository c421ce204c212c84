"""Which instruction sets this CPU and its operating system support."""

cdef extern from *:
    """
    #if defined(_WIN32) && (defined(_M_X64) || defined(__x86_64__))
    #include <intrin.h>
    #include <windows.h>
    static int ogive_has_avx2(void) {
        int registers[4];
        __cpuid(registers, 1);
        /* Bit 12 of ECX is FMA, and feature 40 is PF_AVX2_INSTRUCTIONS_AVAILABLE. */
        return (registers[2] >> 12 & 1) && IsProcessorFeaturePresent(40);
    }
    #define OGIVE_AVX2 ogive_has_avx2()
    #define OGIVE_AVX512 0
    #elif defined(__x86_64__)
    #define ogive_has(feature) __builtin_cpu_supports(feature)
    #define OGIVE_AVX2 (ogive_has("avx2") && ogive_has("fma"))
    #define OGIVE_AVX512 (ogive_has("avx512f") && ogive_has("avx512dq") && ogive_has("avx512vl"))
    #else
    #define OGIVE_AVX2 0
    #define OGIVE_AVX512 0
    #endif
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
