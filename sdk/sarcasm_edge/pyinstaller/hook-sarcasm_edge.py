"""Freeze the shipped bundle with the app, and leave out what inference never imports."""

from PyInstaller.utils.hooks import collect_data_files, collect_submodules, copy_metadata

datas = collect_data_files("sarcasm_edge", includes=["bundle/*", "report/report.*"])
datas += copy_metadata("sarcasm-edge")  # for --version
# A lexicon is read with chardet, whose compiled modules hide their imports.
datas += collect_data_files("chardet")
hiddenimports = collect_submodules("chardet")
excludedimports = ["torch", "transformers", "huggingface_hub"]
