"""What the built-in candidates import, and any other script may. A model/ gets a copy of the modules that it needs.

A stored run's scripts and pickles meet the library of the release that resumes it. So add to these modules, and keep
their names, signatures and attributes. This file holds no code, since a delivered model does not run it.
"""
