"""Start TensorFlow when it is first needed: quietly, and within the caller's thread limit."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from joblib import cpu_count

from .._threads import thread_count

# Keras's builders and TensorFlow's tracer are used by one thread at a time.
building = threading.RLock()

_owner: int | None = None
_ONEDNN_SWITCH = "TF_ENABLE_ONEDNN_OPTS"


@contextmanager
def _without_native_log() -> Iterator[None]:
    """TensorFlow announces itself on file descriptor 2, in part whatever its log level."""
    saved = os.dup(2)
    try:
        with open(os.devnull, "wb") as sink:
            os.dup2(sink.fileno(), 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)


def start() -> None:
    """Load TensorFlow and Keras. Call this before importing a module that imports them."""
    global _owner
    if _owner == os.getpid():
        return
    if _owner is not None:
        raise RuntimeError(
            "TensorFlow hangs in a process forked after it has started. Use joblib's default "
            "back end, loky, or multiprocessing's 'spawn' method."
        )
    with building, _without_native_log():
        import keras
        import tensorflow as tf

        if keras.backend.backend() != "tensorflow":
            raise RuntimeError(
                f"Keras is set to use {keras.backend.backend()}. Set KERAS_BACKEND=tensorflow."
            )
        # TensorFlow sizes its pools once. A size that the user chose, or one in use, stands.
        threads, pools = thread_count(), tf.config.threading
        if threads < cpu_count() and not pools.get_intra_op_parallelism_threads():
            with suppress(RuntimeError):
                pools.set_intra_op_parallelism_threads(threads)
                pools.set_inter_op_parallelism_threads(threads)
        tf.config.list_logical_devices()
        _owner = os.getpid()


def _cpu_has(*features: str) -> bool:
    """Tell whether TensorFlow computes on Linux, on a CPU with any of the features."""
    start()
    import tensorflow as tf
    from llvmlite.binding import get_host_cpu_features

    return (
        sys.platform == "linux"
        and not tf.config.list_logical_devices("GPU")
        and any(map(get_host_cpu_features().get, features))
    )


def _uses_onednn() -> bool:
    """TensorFlow's default is to use it on CPUs with VNNI."""
    default = str(_cpu_has("avx512vnni", "avxvnni"))
    return os.environ.get(_ONEDNN_SWITCH, default).lower() in ("1", "true")


def has_fast_bfloat16() -> bool:
    """Tell whether oneDNN will run bfloat16 natively. Emulated, it is far slower than float32."""
    is_capped = {"ONEDNN_MAX_CPU_ISA", "DNNL_MAX_CPU_ISA"} & os.environ.keys()
    return _cpu_has("avx512bf16") and _uses_onednn() and not is_capped


def leaves_onednn_idle() -> bool:
    """Tell whether oneDNN would be quick, and is off only by TensorFlow's default."""
    return _cpu_has("avx2") and not _uses_onednn() and _ONEDNN_SWITCH not in os.environ


def is_slow_on_one_image(*, training: bool) -> bool:
    """Without AVX-512, oneDNN convolves a batch of one by reference code, 50 times as slowly."""
    is_used = _uses_onednn() or (training and leaves_onednn_idle())
    return is_used and _cpu_has("avx2") and not _cpu_has("avx512f")
