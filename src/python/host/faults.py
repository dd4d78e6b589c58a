"""Errors that the controller tells apart."""


class UserFault(Exception):
    """The cause and the fix, for the person."""


class Reset(Exception):
    """The workspace or a job's supervisor is gone."""


class Preempted(Reset):
    """The job was ended by something that it cannot have caused, and can simply run again."""


class Offline(Exception):
    """The package index cannot be reached."""
