"""The `sarcasm` command as a script, for PyInstaller to freeze. See `docs/serve.md`."""

from sarcasm_edge.cli import main

if __name__ == "__main__":
    main()
