import tracemalloc


def peak_bytes(call):
    """What `call` returns, and the most memory that it held."""
    tracemalloc.start()
    try:
        return call(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
