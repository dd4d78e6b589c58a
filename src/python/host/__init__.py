"""What runs on a host, there under the name `nightfit_host`. Standard library only, Python 3.9 and later."""
