"""The checks of an audit, one to a file. `registry` lists them."""
