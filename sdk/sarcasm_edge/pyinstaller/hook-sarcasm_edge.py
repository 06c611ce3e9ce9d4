"""Freeze the shipped bundle with the app, and leave out what inference never imports."""

from PyInstaller.utils.hooks import collect_data_files

datas = collect_data_files("sarcasm_edge", includes=["bundle/*"])
excludedimports = ["torch", "transformers", "huggingface_hub"]
