"""The errors that the SDK raises."""


class SarcasmError(Exception):
    """Base of every error that sarcasm-edge raises on purpose."""


class BundleError(SarcasmError):
    """A bundle is missing, damaged, too new, or lacks a part."""


class DeviceError(SarcasmError):
    """The requested device did not start, or failed while it ran."""


class InputError(SarcasmError, ValueError):
    """A text, file or setting cannot be used."""


class StoreError(SarcasmError):
    """The memory file cannot be read or written."""
