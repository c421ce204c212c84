"""Threads, memory and BLAS for the compiled core."""
