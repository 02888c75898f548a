"""The formats that announce themselves, one module each. `registry` lists them and opens any file."""
